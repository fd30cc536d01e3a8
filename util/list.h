/*
 * Doubly linked lists whose links are part of their elements
 *
 * Zeroed memory is an empty list and a link that is in none.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_LIST_H
#define UTIL_LIST_H

#include "util/macros.h"

typedef struct List List;

typedef struct Link {
    struct Link *next;
    struct Link *previous;
    List *list;
} Link;

struct List {
    Link *first;
    Link *last;
};

static inline bool list_is_empty(const List *list)
{
    return list->first == NULL;
}

static inline bool link_is_listed(const Link *link)
{
    return link->list != NULL;
}

static inline void list_append(List *list, Link *link)
{
    *link = (Link){ .previous = list->last, .list = list };
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

/* `previous` is in the list, or NULL for its front. */
static inline void list_insert_after(List *list, Link *previous, Link *link)
{
    Link **place = previous ? &previous->next : &list->first;

    *link = (Link){ .next = *place, .previous = previous, .list = list };
    *(link->next ? &link->next->previous : &list->last) = link;
    *place = link;
}

/* Takes a link out of the list that it is in, if any. */
static inline void link_remove(Link *link)
{
    List *list = link->list;

    if (list) {
        *(link->previous ? &link->previous->next : &list->first) = link->next;
        *(link->next ? &link->next->previous : &list->last) = link->previous;
        *link = (Link){ 0 };
    }
}

/* The list may not be empty. */
static inline Link *list_take_first(List *list)
{
    Link *link = list->first;

    list->first = link->next;
    *(link->next ? &link->next->previous : &list->last) = NULL;
    *link = (Link){ 0 };
    return link;
}

static inline void *link_element(const Link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* The element that holds a link as `member`; NULL for no link */
#define LIST_ELEMENT(link, Type, member) \
    ((Type *)link_element(link, offsetof(Type, member)))

#define LIST_FIRST_OF(list, Type, member) \
    LIST_ELEMENT((list)->first, Type, member)

/* The body may not remove the element. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LIST_FOR_EACH(element, list, Type, member)                   \
    for (Type *element = LIST_FIRST_OF(list, Type, member); element; \
         element = LIST_ELEMENT(element->member.next, Type, member))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
