/*
 * Parses one command line into a tree; tree.h has the grammar
 *
 * After an error the lexer returns only TOKEN_END, which ends every loop here,
 * so no function needs to pass the error up.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/syntax/parser.h"

#include <stdlib.h>
#include <string.h>

typedef struct Parser {
    Lexer *lexer;
    Token token;
    Token previous;
} Parser;

/*
 * The keywords and builtins of sh that this shell lacks. A script that went on
 * without them would do something else than it says, so they are errors.
 */
static const char *const foreign_commands[] = {
    "if",    "then",     "elif",    "else",     "fi",    "for",     "while",
    "until", "do",       "done",    "case",     "esac",  "{",       "}",
    "[[",    "function", "break",   "continue", ".",     "source",  "eval",
    "exec",  "set",      "trap",    "read",     "local", "return",  "alias",
    "umask", "ulimit",   "getopts", "readonly", "type",  "command",
};

static const struct {
    const char *name;
    PrefixKind kind;
    const char *operand; /* NULL if it has none */
} confine_options[] = {
    { "-s", PREFIX_SYSTEM, NULL },         { "-r", PREFIX_READ, "a directory" },
    { "-w", PREFIX_WRITE, "a directory" }, { "-m", PREFIX_MEMORY, "a size" },
    { "-o", PREFIX_OBJECTS, "a number" },  { "-v", PREFIX_VPES, "a number" },
};

/* The text that the word begins with, before any quote or parameter */
static const char *word_head(const Word *word)
{
    const Part *part = LIST_FIRST_OF(&word->parts, Part, link);

    return part && part->kind == PART_TEXT && !part->quoted ? part->text : "";
}

const char *word_literal(const Word *word)
{
    return word->parts.first == word->parts.last ? word_head(word) : "";
}

bool word_is_assignment(const Word *word)
{
    const char *head = word_head(word);
    size_t length = name_length(head);

    return length && head[length] == '=';
}

static void *new_node(Parser *parser, size_t size)
{
    return arena_allocate(&parser->lexer->arena, size);
}

static void advance(Parser *parser)
{
    parser->previous = parser->token;
    parser->token = lexer_next(parser->lexer);
}

static bool accept(Parser *parser, TokenKind kind)
{
    if (parser->token.kind != kind) {
        return false;
    }
    advance(parser);
    return true;
}

static bool accept_keyword(Parser *parser, const char *keyword)
{
    return parser->token.kind == TOKEN_WORD &&
           strcmp(word_literal(parser->token.word), keyword) == 0 &&
           accept(parser, TOKEN_WORD);
}

/* The line goes on after an operator that needs a right side. */
static bool accept_operator(Parser *parser, TokenKind kind)
{
    if (!accept(parser, kind)) {
        return false;
    }
    while (parser->token.kind == TOKEN_NEWLINE) {
        parser->token = lexer_next(parser->lexer);
    }
    return true;
}

static const char *source_between(Parser *parser, size_t start, size_t end)
{
    return arena_string(&parser->lexer->arena,
                        text_string(&parser->lexer->text) + start,
                        end > start ? end - start : 0);
}

static bool at_line_end(const Parser *parser)
{
    return parser->token.kind == TOKEN_NEWLINE ||
           parser->token.kind == TOKEN_END;
}

static void fail_missing(Parser *parser, const char *what)
{
    bool after = at_line_end(parser);
    const Token *token = after ? &parser->previous : &parser->token;

    lexer_fail(parser->lexer, "syntax error: %s is missing %s '%s'", what,
               after ? "after" : "before",
               source_between(parser, token->start, token->end));
    advance(parser);
}

static Word *expect_word(Parser *parser, const char *what)
{
    Word *word = parser->token.word;

    if (!accept(parser, TOKEN_WORD)) {
        fail_missing(parser, what);
    }
    return word;
}

static void parse_redirection(Parser *parser, Stage *stage)
{
    Redirection *redirection = new_node(parser, sizeof(Redirection));

    redirection->kind = parser->token.redirection;
    redirection->descriptor = parser->token.descriptor;
    advance(parser);
    redirection->target = expect_word(
        parser,
        redirection->kind == REDIRECT_DUPLICATE ? "a number" : "a file name");
    list_append(&stage->redirections, &redirection->link);
}

static void add_prefix(Parser *parser, Stage *stage, PrefixKind kind,
                       Word *value)
{
    Prefix *prefix = new_node(parser, sizeof(Prefix));

    prefix->kind = kind;
    prefix->value = value;
    list_append(&stage->prefixes, &prefix->link);
}

static bool strip_start(Part *part, const char *start)
{
    size_t length = strlen(start);

    if (strncmp(part->text, start, length) != 0) {
        return false;
    }
    part->text += length;
    return true;
}

/* Any other @KEY=VALUE is kept free for further properties of a stage. */
static void parse_at_prefix(Parser *parser, Stage *stage)
{
    Word *word = parser->token.word;
    Part *head = LIST_FIRST_OF(&word->parts, Part, link);

    if (strip_start(head, "@pe=")) {
        add_prefix(parser, stage, PREFIX_PE, word);
    } else if (strip_start(head, "@priority=")) {
        add_prefix(parser, stage, PREFIX_PRIORITY, word);
    } else if (strip_start(head, "@=")) {
        lexer_fail(parser->lexer,
                   "syntax error: '@=' must be the very start of an executable "
                   "file, which is then run by its name");
    } else if (strchr(head->text, '=') ||
               strcmp(word_literal(word), "@") == 0) {
        lexer_fail(parser->lexer,
                   "syntax error: '%s' names no kind or group of PEs, and is "
                   "neither @pe=N nor @priority=N",
                   head->text);
    } else {
        head->text++;
        add_prefix(parser, stage, PREFIX_PLACE, word);
    }
    advance(parser);
}

static void parse_confine_option(Parser *parser, Stage *stage)
{
    Word *word = parser->token.word;

    for (size_t i = 0; i < LENGTH_OF(confine_options); i++) {
        const char *operand = confine_options[i].operand;

        if (accept_keyword(parser, confine_options[i].name)) {
            add_prefix(parser, stage, confine_options[i].kind,
                       operand ? expect_word(parser, operand) : word);
            return;
        }
    }
    lexer_fail(parser->lexer,
               "syntax error: confine has no option '%s'; see help",
               source_between(parser, parser->token.start, parser->token.end));
    advance(parser);
}

static void refuse_foreign_command(Parser *parser, const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(foreign_commands); i++) {
        if (strcmp(name, foreign_commands[i]) == 0) {
            char *feature = string_format("'%s'", name);

            lexer_refuse(parser->lexer, feature);
            free(feature);
        }
    }
}

/* A word that comes before the command's name, or is that name */
static void parse_leading_word(Parser *parser, Stage *stage)
{
    Word *word = parser->token.word;

    if (word_head(word)[0] == '@') {
        parse_at_prefix(parser, stage);
    } else if (accept_keyword(parser, "with")) {
        add_prefix(parser, stage, PREFIX_WITH,
                   expect_word(parser, "a service's name"));
    } else if (accept_keyword(parser, "serve")) {
        add_prefix(parser, stage, PREFIX_SERVE,
                   expect_word(parser, "a service's name"));
    } else if (accept_keyword(parser, "confine")) {
        add_prefix(parser, stage, PREFIX_CONFINE, word);
        while (parser->token.kind == TOKEN_WORD &&
               word_head(parser->token.word)[0] == '-') {
            parse_confine_option(parser, stage);
        }
    } else {
        refuse_foreign_command(parser, word_literal(word));
        list_append(word_is_assignment(word) ? &stage->assignments
                                             : &stage->words,
                    &word->link);
        advance(parser);
    }
}

static bool stage_is_complete(const Stage *stage)
{
    if (!list_is_empty(&stage->words)) {
        return true;
    }
    return list_is_empty(&stage->prefixes) &&
           !(list_is_empty(&stage->assignments) &&
             list_is_empty(&stage->redirections));
}

static Stage *parse_stage(Parser *parser)
{
    Stage *stage = new_node(parser, sizeof(Stage));

    while (parser->token.kind == TOKEN_WORD ||
           parser->token.kind == TOKEN_REDIRECTION) {
        if (parser->token.kind == TOKEN_REDIRECTION) {
            parse_redirection(parser, stage);
        } else if (list_is_empty(&stage->words)) {
            parse_leading_word(parser, stage);
        } else {
            list_append(&stage->words, &parser->token.word->link);
            advance(parser);
        }
    }
    if (!stage_is_complete(stage)) {
        fail_missing(parser, "a command");
    }
    return stage;
}

static void parse_pipeline(Parser *parser, Chain *chain, Condition condition)
{
    Pipeline *pipeline = new_node(parser, sizeof(Pipeline));
    size_t start = parser->token.start;

    pipeline->condition = condition;
    pipeline->timed = accept_keyword(parser, "time");
    pipeline->negated = accept_keyword(parser, "!");
    do {
        list_append(&pipeline->stages, &parse_stage(parser)->link);
    } while (accept_operator(parser, TOKEN_PIPE));
    pipeline->source = source_between(parser, start, parser->previous.end);
    list_append(&chain->pipelines, &pipeline->link);
}

static Chain *parse_chain(Parser *parser)
{
    Chain *chain = new_node(parser, sizeof(Chain));
    size_t start = parser->token.start;

    parse_pipeline(parser, chain, RUN_ALWAYS);
    while (parser->token.kind == TOKEN_AND || parser->token.kind == TOKEN_OR) {
        TokenKind kind = parser->token.kind;

        accept_operator(parser, kind);
        parse_pipeline(parser, chain,
                       kind == TOKEN_AND ? RUN_AFTER_SUCCESS
                                         : RUN_AFTER_FAILURE);
    }
    chain->source = source_between(parser, start, parser->previous.end);
    chain->background = accept(parser, TOKEN_AMPERSAND);
    if (!chain->background) {
        accept(parser, TOKEN_SEMICOLON);
    }
    return chain;
}

ParseResult parse_line(Lexer *lexer, List *chains)
{
    Parser parser = { .lexer = lexer };

    lexer_reset(lexer);
    *chains = (List){ 0 };
    advance(&parser);
    while (!at_line_end(&parser)) {
        list_append(chains, &parse_chain(&parser)->link);
    }
    if (lexer->cancelled) {
        return PARSE_CANCELLED;
    }
    if (lexer->error) {
        return PARSE_FAILED;
    }
    return lexer->text.length ? PARSE_LINE : PARSE_END;
}
