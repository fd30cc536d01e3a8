/*
 * Handing files to a stream accelerator (thesis 6.6.3), or to a stack core
 *
 * Each port gets a session of its own, cloned straight into the accelerator's
 * VPE. The accelerator puts it on its endpoints itself, with the system calls
 * that are left for it here: what the caller had activated would end with the
 * caller's capability for the VPE.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/accelerator.h"
#include "userland/lib/file/internal.h"
#include "userland/lib/load/executable.h"
#include "util/printable.h"

/* A session and its send gate, then the capability for the memory endpoint */
#define PORT_SELECTORS (SESSION_CAPS + 1)

static void add_call(StreamSetup *setup, const void *call, size_t size)
{
    StreamCall *entry = &setup->calls[setup->call_count++];

    entry->size = size;
    memcpy(entry->words, call, size);
}

static void add_calls(StreamSetup *setup, StreamPort port, Selector session)
{
    Selector endpoint = session + SESSION_CAPS;
    ActivateCall activate = { SYSCALL_ACTIVATE, SEL_VPE, EP_PORT_SEND + port,
                              .gate = session_at(session).gate.selector };
    DeriveEndpointCall derive = { SYSCALL_DERIVE_ENDPOINT, endpoint, SEL_VPE,
                                  EP_PORT_MEMORY + port };
    struct {
        SessionDelegateCall call;
        FileDelegation data;
    } __attribute__((packed)) delegate = {
        .call = { SYSCALL_SESSION_DELEGATE, session, SEL_VPE, endpoint, 1 },
    };

    add_call(setup, &activate, sizeof(activate));
    add_call(setup, &derive, sizeof(derive));
    add_call(setup, &delegate, sizeof(delegate));
}

static Status give_session(Vpe *vpe, StreamSetup *setup, StreamPort port,
                           File *file)
{
    FileClone request = { CLONE_NO_ROOT, .root = FILE_ROOT };
    Selector first;

    TRY(clone_add_file(&request, file));
    TRY(file_settle(file));
    TRY(vpe_allocate_selectors(vpe, PORT_SELECTORS, &first));
    TRY(connection_clone(file->connection, &request, vpe->selector, first));
    add_calls(setup, port, first);
    setup->modes[port] = PORT_FILE;
    return ERR_NONE;
}

/* Only the library serves these, so the support module has modes for them. */
static Status give_device(StreamSetup *setup, StreamPort port, const File *file)
{
    unsigned device = file->identity.device;

    if ((file->identity.flags & OPEN_ACCESS_MASK) ==
        (port == PORT_INPUT ? OPEN_WRITE : OPEN_READ)) {
        return ERR_BAD_FILE;
    }
    if (port == PORT_INPUT ? device == DEVICE_NULL : device != DEVICE_FULL) {
        setup->modes[port] = PORT_NULL;
    } else if (device == DEVICE_ZERO) {
        setup->modes[port] = PORT_ZEROS;
    } else {
        return ERR_NOT_SUPPORTED;
    }
    return ERR_NONE;
}

static Status give_stream(Vpe *vpe, StreamSetup *setup, StreamPort port, int fd)
{
    File *file;

    if (fd == STREAM_CLOSED && port == PORT_ERROR) {
        setup->modes[port] = PORT_NULL;
    } else if (fd == STREAM_LINKED && port != PORT_ERROR) {
        setup->modes[port] = PORT_NEIGHBOUR;
    } else if (fd == STREAM_ASSISTED && port != PORT_ERROR) {
        setup->modes[port] = PORT_ASSISTED;
    } else {
        TRY(descriptor_find(fd, &file));
        return file->connection ? give_session(vpe, setup, port, file)
                                : give_device(setup, port, file);
    }
    return ERR_NONE;
}

Status load_ports(Vpe *vpe, const int streams[STREAM_PORTS],
                  const char *options, size_t options_size)
{
    StreamSetup setup = { .call_count = 0 };

    memcpy(setup.name, vpe->info.name, sizeof(setup.name));
    make_printable(setup.name);
    memcpy(setup.options, options,
           min_u64(options_size, sizeof(setup.options)));

    /* The errors come first, so that it can tell if the others fail. */
    for (unsigned port = STREAM_PORTS; port-- > 0;) {
        TRY(give_stream(vpe, &setup, port, streams[port]));
    }
    TRY(memory_gate_write(&vpe->memory, STREAM_SETUP, &setup, sizeof(setup)));
    vpe->entry = STREAM_SETUP;
    return ERR_NONE;
}

Status accelerator_load(Vpe *vpe, const AcceleratorDescription *description,
                        const int streams[STREAM_PORTS])
{
    if (vpe->info.kind != PE_STREAM) {
        return ERR_WRONG_ACCELERATOR;
    }
    if (vpe->entry) {
        return ERR_ALREADY_LOADED;
    }
    return load_ports(vpe, streams, description->options,
                      description->options_size);
}
