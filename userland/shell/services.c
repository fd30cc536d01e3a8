/*
 * The services that the shell can grant
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/services.h"

#include <stdlib.h>
#include <string.h>

#include "skerry/capability.h"
#include "skerry/syscall.h"

typedef struct OwnService {
    Link link;
    char *name;
    Selector selector;
    uint32_t server;
} OwnService;

/* A comma separates names, and the library's own grants have a colon. */
bool service_name_is_valid(const char *name)
{
    return *name && strlen(name) < GRANT_NAME_SIZE && !strpbrk(name, ",:/");
}

static Status find(const List *services, const char *name, Selector *selector)
{
    LIST_FOR_EACH (service, services, OwnService, link) {
        if (strcmp(service->name, name) == 0) {
            *selector = service->selector;
            return ERR_NONE;
        }
    }
    return grant_find(name, selector);
}

bool services_have(const List *services, const char *name, unsigned rights)
{
    Selector selector;
    CapInfo info;

    return find(services, name, &selector) == ERR_NONE &&
           SYSCALL_QUERY(inspect_cap, &info, .capability = selector) ==
               ERR_NONE &&
           info.type == CAP_SERVICE && (info.rights & rights) == rights;
}

void services_list(const List *services, Strings *names)
{
    const Grant *grant;

    LIST_FOR_EACH (service, services, OwnService, link) {
        strings_add_copy(names, service->name);
    }
    for (unsigned i = 0; (grant = grant_at(i)); i++) {
        if (services_have(services, grant->name, RIGHT_OPEN)) {
            strings_add_copy(names, grant->name);
        }
    }
}

Status services_create(List *services, const char *name, uint32_t server)
{
    Selector selector;

    TRY(selector_allocate(1, &selector));

    Status status = SYSCALL(create_service, .destination = selector);

    if (status != ERR_NONE) {
        selector_free(selector, 1);
        return status;
    }
    OwnService *service = allocate(sizeof(OwnService));

    service->name = string_copy(name);
    service->selector = selector;
    service->server = server;
    list_append(services, &service->link);
    return ERR_NONE;
}

void services_withdraw(List *services, uint32_t server)
{
    Link *next;

    for (Link *link = services->first; link; link = next) {
        OwnService *service = LIST_ELEMENT(link, OwnService, link);

        next = link->next;
        if (service->server == server) {
            selector_free(service->selector, 1);
            link_remove(link);
            free(service->name);
            free(service);
        }
    }
}

Status services_grant(const List *services, const char *name, unsigned rights,
                      Vpe *child)
{
    Selector selector;

    TRY(find(services, name, &selector));
    return vpe_grant(child, name, selector, rights);
}
