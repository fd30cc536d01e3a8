/*
 * Splits a command line into words and operators
 *
 * The lexer asks its source for a line only when it needs the next character,
 * so it never reads past the command line that is about to run.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_LEXER_H
#define SHELL_LEXER_H

#include "userland/shell/syntax/arena.h"
#include "userland/shell/syntax/source.h"
#include "userland/shell/syntax/tree.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_WORD,
    TOKEN_REDIRECTION,
    TOKEN_PIPE,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_SEMICOLON,
    TOKEN_AMPERSAND,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    size_t start; /* in the lexer's text */
    size_t end;
    Word *word;
    RedirectionKind redirection;
    int descriptor;
} Token;

typedef struct Lexer {
    Source *source;
    Arena arena; /* holds the tree */
    Text text;   /* the command line so far */
    size_t position;
    unsigned line_number;
    bool at_end;
    bool cancelled;
    char *error; /* the first one */
} Lexer;

/* Forgets the previous command line: its text, its tree and its error. */
void lexer_reset(Lexer *lexer);

/* Returns TOKEN_END for good once the lexer has failed or was cancelled. */
Token lexer_next(Lexer *lexer);

PRINTF_LIKE(2) void lexer_fail(Lexer *lexer, const char *format, ...);

/* Fails for a feature of POSIX's shell that this one does not have. */
void lexer_refuse(Lexer *lexer, const char *feature);

/* The length of the variable's name that the text begins with, or 0 */
size_t name_length(const char *text);

#endif
