/*
 * Parses one command line into a tree
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_PARSER_H
#define SHELL_PARSER_H

#include "userland/shell/syntax/lexer.h"

typedef enum ParseResult {
    PARSE_LINE,
    PARSE_END,
    PARSE_CANCELLED,
    PARSE_FAILED, /* the lexer has the error and its line */
} ParseResult;

/* Fills a list of Chains, which last until the lexer is used or reset again. */
ParseResult parse_line(Lexer *lexer, List *chains);

/* The word's text if it has no quotes and no parameters, else "" */
const char *word_literal(const Word *word);

bool word_is_assignment(const Word *word);

#endif
