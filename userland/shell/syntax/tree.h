/*
 * What the parser makes of a command line
 *
 *   line     = chain { (";" | "&") chain } [ ";" | "&" ]
 *   chain    = pipeline { ("&&" | "||") pipeline }
 *   pipeline = [ "time" ] [ "!" ] stage { "|" stage }
 *   stage    = { prefix | assignment | redirection } { word | redirection }
 *   prefix   = "@" [ "pe=" | "priority=" ] word | "with" word | "serve" word
 *            | "confine" { "-s" | ("-r" | "-w" | "-m" | "-o" | "-v") word }
 *
 * Nothing nests, so nothing that walks the tree recurses.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_TREE_H
#define SHELL_TREE_H

#include "util/list.h"

/* A redirection names a descriptor by one digit. */
#define DESCRIPTOR_LIMIT 10

typedef enum PartKind {
    PART_TEXT,
    PART_PARAMETER,
} PartKind;

/* A piece of a word, without its quotes */
typedef struct Part {
    Link link;
    PartKind kind;
    bool quoted;
    const char *text; /* or the parameter's name */
} Part;

typedef struct Word {
    Link link;
    List parts;
} Word;

typedef enum RedirectionKind {
    REDIRECT_READ,
    REDIRECT_WRITE,
    REDIRECT_APPEND,
    REDIRECT_DUPLICATE,
} RedirectionKind;

typedef struct Redirection {
    Link link;
    RedirectionKind kind;
    int descriptor;
    Word *target;
} Redirection;

typedef enum PrefixKind {
    PREFIX_PLACE, /* a kind or a group of PEs */
    PREFIX_PE,
    PREFIX_PRIORITY,
    PREFIX_WITH,
    PREFIX_SERVE,

    /* The keyword, and then one for each of its options */
    PREFIX_CONFINE,
    PREFIX_SYSTEM,
    PREFIX_READ,
    PREFIX_WRITE,
    PREFIX_MEMORY,
    PREFIX_OBJECTS,
    PREFIX_VPES,
} PrefixKind;

typedef struct Prefix {
    Link link;
    PrefixKind kind;
    Word *value; /* or its own word, if it takes none */
} Prefix;

typedef struct Stage {
    Link link;
    List prefixes;
    List assignments; /* Words that begin with NAME= */
    List words;
    List redirections;
} Stage;

/* What the status before a pipeline must be for it to run */
typedef enum Condition {
    RUN_ALWAYS,
    RUN_AFTER_SUCCESS,
    RUN_AFTER_FAILURE,
} Condition;

typedef struct Pipeline {
    Link link;
    Condition condition;
    bool timed;
    bool negated;
    List stages;
    const char *source;
} Pipeline;

typedef struct Chain {
    Link link;
    bool background;
    List pipelines;
    const char *source; /* without the "&" */
} Chain;

#endif
