/*
 * Splits a command line into words and operators, as POSIX's sh does
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/syntax/lexer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A command line holds no zero byte, so that can stand for its end. */
#define END '\0'

#define SPECIAL_PARAMETERS "?!#@*$"

static bool is_one_of(char character, const char *set)
{
    return character != END && strchr(set, character);
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool is_name_start(char character)
{
    return character == '_' || (character >= 'a' && character <= 'z') ||
           (character >= 'A' && character <= 'Z');
}

size_t name_length(const char *text)
{
    size_t length = 0;

    while (is_name_start(text[length]) || (length && is_digit(text[length]))) {
        length++;
    }
    return length;
}

void lexer_reset(Lexer *lexer)
{
    arena_free(&lexer->arena);
    text_free(&lexer->text);
    free(lexer->error);
    *lexer = (Lexer){ lexer->source, .line_number = lexer->line_number };
}

void lexer_fail(Lexer *lexer, const char *format, ...)
{
    Text message = { 0 };
    va_list arguments;

    if (lexer->error) {
        return;
    }
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    lexer->error = text_take(&message);
    lexer->at_end = true;
}

void lexer_refuse(Lexer *lexer, const char *feature)
{
    lexer_fail(lexer,
               "syntax error: this shell has no %s; use BusyBox's sh for that",
               feature);
}

static void accept_line(Lexer *lexer, const Text *line)
{
    lexer->line_number++;
    if (strlen(text_string(line)) != line->length) {
        lexer_fail(lexer, "a zero byte: this is not text in UTF-8");
    } else if (lexer->text.length + line->length > COMMAND_LIMIT) {
        lexer_fail(lexer, "the command line is longer than %zu KiB",
                   COMMAND_LIMIT / 1024);
    } else {
        text_append(&lexer->text, text_string(line));
    }
}

static void read_line(Lexer *lexer)
{
    Text line = { 0 };
    ReadResult result =
        lexer->source->read_line(lexer->source, lexer->text.length > 0, &line);

    lexer->at_end = result != READ_LINE;
    lexer->cancelled = result == READ_CANCELLED;
    if (result == READ_LINE) {
        accept_line(lexer, &line);
    } else if (result == READ_FAILED) {
        lexer_fail(lexer, "cannot read commands: %s", strerror(errno));
    }
    text_free(&line);
}

static char peek_literal(Lexer *lexer)
{
    if (lexer->position == lexer->text.length && !lexer->at_end) {
        read_line(lexer);
    }
    if (lexer->at_end) {
        return END;
    }
    return text_string(&lexer->text)[lexer->position];
}

/* The next character, once lines that end in a backslash are joined */
static char peek(Lexer *lexer)
{
    while (peek_literal(lexer) == '\\' &&
           lexer->text.bytes[lexer->position + 1] == '\n') {
        lexer->position += 2;
    }
    return peek_literal(lexer);
}

/* Consumes the character that a peek has just returned. */
static char take(Lexer *lexer)
{
    return lexer->text.bytes[lexer->position++];
}

/* With CR alone for line ends, a script would pass for one word or comment. */
static char take_unquoted(Lexer *lexer)
{
    if (peek_literal(lexer) == '\r') {
        lexer_fail(lexer, "a carriage return: lines must end in LF or CR LF");
    }
    return take(lexer);
}

static bool take_if(Lexer *lexer, char character)
{
    return peek(lexer) == character && take(lexer);
}

static void add_part(Lexer *lexer, Word *word, PartKind kind, bool quoted,
                     Text *text)
{
    Part *part = arena_allocate(&lexer->arena, sizeof(Part));

    part->kind = kind;
    part->quoted = quoted;
    part->text = arena_string(&lexer->arena, text_string(text), text->length);
    list_append(&word->parts, &part->link);
    text_free(text);
}

/* Only in braces can a positional parameter have more than one digit. */
static void scan_parameter_name(Lexer *lexer, bool braced, Text *name)
{
    if (is_name_start(peek(lexer))) {
        while (is_name_start(peek(lexer)) || is_digit(peek(lexer))) {
            text_add(name, take(lexer));
        }
    } else if (is_digit(peek(lexer))) {
        do {
            text_add(name, take(lexer));
        } while (braced && is_digit(peek(lexer)));
    } else if (is_one_of(peek(lexer), SPECIAL_PARAMETERS)) {
        text_add(name, take(lexer));
    }
}

static void scan_braced_name(Lexer *lexer, Text *name)
{
    scan_parameter_name(lexer, true, name);
    if (name->length && take_if(lexer, '}')) {
        return;
    }
    if (name->length &&
        (is_one_of(peek(lexer), ":-=?+%#/") || name->bytes[0] == '#')) {
        lexer_refuse(lexer, "operators in ${...}");
    } else {
        lexer_fail(lexer, "syntax error: '${' needs a name and then '}'");
    }
}

/* What follows a dollar sign, which stands for itself before anything else */
static void scan_dollar(Lexer *lexer, Word *word, bool quoted)
{
    Text name = { 0 };

    if (take_if(lexer, '(')) {
        lexer_refuse(lexer, peek(lexer) == '(' ? "arithmetic" : "$(...)");
    } else if (!quoted && peek(lexer) == '\'') {
        lexer_refuse(lexer, "$'...'");
    } else if (take_if(lexer, '{')) {
        scan_braced_name(lexer, &name);
    } else {
        scan_parameter_name(lexer, false, &name);
    }
    if (name.length) {
        add_part(lexer, word, PART_PARAMETER, quoted, &name);
    } else {
        text_add(&name, '$');
        add_part(lexer, word, PART_TEXT, quoted, &name);
    }
}

static void scan_single_quotes(Lexer *lexer, Word *word)
{
    Text text = { 0 };

    while (peek_literal(lexer) != '\'' && peek_literal(lexer) != END) {
        text_add(&text, take(lexer));
    }
    add_part(lexer, word, PART_TEXT, true, &text);
    if (!take_if(lexer, '\'')) {
        lexer_fail(lexer, "syntax error: a single quote is not closed");
    }
}

static void scan_double_quoted_text(Lexer *lexer, Word *word)
{
    Text text = { 0 };

    while (peek(lexer) != END && !is_one_of(peek(lexer), "\"$`")) {
        char character = take(lexer);

        if (character == '\\' && is_one_of(peek_literal(lexer), "\"$`\\")) {
            character = take(lexer);
        }
        text_add(&text, character);
    }
    add_part(lexer, word, PART_TEXT, true, &text);
}

/* Even "" makes a part, but "$@" must make only the parameter's. */
static void scan_double_quotes(Lexer *lexer, Word *word)
{
    do {
        if (take_if(lexer, '$')) {
            scan_dollar(lexer, word, true);
        } else if (take_if(lexer, '`')) {
            lexer_refuse(lexer, "`...`");
        } else {
            scan_double_quoted_text(lexer, word);
        }
    } while (peek(lexer) != '"' && peek(lexer) != END);
    if (!take_if(lexer, '"')) {
        lexer_fail(lexer, "syntax error: a double quote is not closed");
    }
}

static void scan_escape(Lexer *lexer, Word *word)
{
    Text text = { 0 };

    if (peek_literal(lexer) == END) {
        text_add(&text, '\\');
    } else {
        text_add(&text, take(lexer));
    }
    add_part(lexer, word, PART_TEXT, true, &text);
}

static bool ends_word(char character)
{
    return character == END || is_one_of(character, " \t\n|&;<>()");
}

static void scan_plain_text(Lexer *lexer, Word *word)
{
    Text text = { 0 };

    while (!ends_word(peek(lexer)) && !is_one_of(peek(lexer), "'\"\\$`")) {
        text_add(&text, take_unquoted(lexer));
    }
    add_part(lexer, word, PART_TEXT, false, &text);
}

static Word *scan_word(Lexer *lexer)
{
    Word *word = arena_allocate(&lexer->arena, sizeof(Word));

    do {
        if (take_if(lexer, '\'')) {
            scan_single_quotes(lexer, word);
        } else if (take_if(lexer, '"')) {
            scan_double_quotes(lexer, word);
        } else if (take_if(lexer, '\\')) {
            scan_escape(lexer, word);
        } else if (take_if(lexer, '$')) {
            scan_dollar(lexer, word, false);
        } else if (take_if(lexer, '`')) {
            lexer_refuse(lexer, "`...`");
        } else {
            scan_plain_text(lexer, word);
        }
    } while (!ends_word(peek(lexer)));
    return word;
}

static void scan_redirection(Lexer *lexer, Token *token)
{
    bool input = take(lexer) == '<';

    token->kind = TOKEN_REDIRECTION;
    token->descriptor = input ? 0 : 1;
    token->redirection = input ? REDIRECT_READ : REDIRECT_WRITE;
    if (take_if(lexer, '&')) {
        token->redirection = REDIRECT_DUPLICATE;
    } else if (input && take_if(lexer, '<')) {
        lexer_refuse(lexer, "here-documents");
    } else if (input && take_if(lexer, '>')) {
        lexer_refuse(lexer, "'<>'");
    } else if (!input && take_if(lexer, '>')) {
        token->redirection = REDIRECT_APPEND;
    }
}

/* A lone digit that touches a redirection is its descriptor. */
static void scan_word_or_descriptor(Lexer *lexer, Token *token)
{
    Word *word = scan_word(lexer);
    const Part *part = LIST_FIRST_OF(&word->parts, Part, link);

    token->kind = TOKEN_WORD;
    token->word = word;
    if (is_one_of(peek(lexer), "<>") && part && !part->link.next &&
        part->kind == PART_TEXT && !part->quoted && is_digit(part->text[0]) &&
        !part->text[1]) {
        scan_redirection(lexer, token);
        token->descriptor = part->text[0] - '0';
    }
}

/* POSIX reads "a &> b" as "a & > b", which nobody who types it means. */
static TokenKind scan_ampersand(Lexer *lexer)
{
    if (peek(lexer) == '>') {
        lexer_fail(lexer, "syntax error: for '&>', write '> FILE 2>&1'");
    }
    return take_if(lexer, '&') ? TOKEN_AND : TOKEN_AMPERSAND;
}

static void skip_blanks_and_comment(Lexer *lexer)
{
    while (is_one_of(peek(lexer), " \t")) {
        take(lexer);
    }
    if (peek(lexer) == '#') {
        while (peek_literal(lexer) != '\n' && peek_literal(lexer) != END) {
            take_unquoted(lexer);
        }
    }
}

Token lexer_next(Lexer *lexer)
{
    skip_blanks_and_comment(lexer);

    Token token = { .kind = TOKEN_END, .start = lexer->position };

    if (take_if(lexer, '\n')) {
        token.kind = TOKEN_NEWLINE;
    } else if (take_if(lexer, ';')) {
        token.kind = TOKEN_SEMICOLON;
    } else if (take_if(lexer, '|')) {
        token.kind = take_if(lexer, '|') ? TOKEN_OR : TOKEN_PIPE;
    } else if (take_if(lexer, '&')) {
        token.kind = scan_ampersand(lexer);
    } else if (is_one_of(peek(lexer), "<>")) {
        scan_redirection(lexer, &token);
    } else if (is_one_of(peek(lexer), "()")) {
        lexer_refuse(lexer, "(subshells) or functions()");
    } else if (peek(lexer) != END) {
        scan_word_or_descriptor(lexer, &token);
    }
    token.end = lexer->position;
    if (lexer->error || lexer->cancelled) {
        token.kind = TOKEN_END;
    }
    return token;
}
