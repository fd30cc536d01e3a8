/*
 * The machine in QEMU's migration stream: its board, and the stream as a whole
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "io/channel-file.h"
#include "migration/global_state.h"
#include "migration/misc.h"
#include "migration/qemu-file.h"
#include "migration/savevm.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "qemu/error-report.h"
#include "system/cpu-timers.h"

#include "element.h"
#include "migration.h"
#include "semaphores/device.h"

#define SPARSE_PIECE 512

static int sparse_put(QEMUFile *file, void *bytes, size_t size,
                      const VMStateField *field, JSONWriter *description)
{
    for (size_t at = 0; at < size; at += SPARSE_PIECE) {
        size_t piece = MIN(size - at, SPARSE_PIECE);
        bool is_present = !buffer_is_zero(bytes + at, piece);

        qemu_put_byte(file, is_present);
        qemu_put_buffer(file, bytes + at, is_present ? piece : 0);
    }
    return 0;
}

/* To write zeros over zeros would make the host provide the pages. */
static int sparse_get(QEMUFile *file, void *bytes, size_t size,
                      const VMStateField *field)
{
    for (size_t at = 0; at < size; at += SPARSE_PIECE) {
        size_t piece = MIN(size - at, SPARSE_PIECE);

        if (qemu_get_byte(file)) {
            qemu_get_buffer(file, bytes + at, piece);
        } else if (!buffer_is_zero(bytes + at, piece)) {
            memset(bytes + at, 0, piece);
        }
    }
    return 0;
}

const VMStateInfo vmstate_info_sparse = { "sparse", sparse_get, sparse_put };

static char *describe_element(const SkerryElement *element)
{
    const PeDescription *pe = &element->description;

    if (!pe->name[0]) {
        return g_strdup_printf("%" PRIu64 " bytes of DRAM", pe->memory);
    }
    return g_strdup_printf(
        "PE %u (%s, %s, memory=%" PRIu64 ", endpoints=%u, headers=%u, "
        "banks=%u, link-delay=%" PRIu64 ", state of %u bytes)",
        element->dtu->element, pe->name, pe_kind_name(pe->kind), pe->memory,
        pe->endpoints, pe->headers, element->dtu->banks, element->link_delay,
        element->dtu->cu_size);
}

/* Phrases of at most 255 bytes. Two boards differ before either's last. */
static GPtrArray *describe_board(void)
{
    GPtrArray *phrases = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(phrases,
                    skerry_is_seeded()
                        ? g_strdup_printf("the seed %" PRIu64, skerry_seed())
                        : g_strdup("no seed"));
    g_ptr_array_add(phrases,
                    g_strdup(skerry_has_counters ? "counters" : "no counters"));
    g_ptr_array_add(phrases,
                    g_strdup_printf("%u slots for semaphores",
                                    skerry_semaphore_unit()->slot_count));
    for (unsigned i = 0; i < skerry_element_count(); i++) {
        g_ptr_array_add(phrases, describe_element(skerry_element(i)));
    }
    return phrases;
}

static int board_put(QEMUFile *file, void *unused, size_t size,
                     const VMStateField *field, JSONWriter *description)
{
    g_autoptr(GPtrArray) phrases = describe_board();

    for (unsigned i = 0; i < phrases->len; i++) {
        qemu_put_counted_string(file, phrases->pdata[i]);
    }
    return 0;
}

static int board_get(QEMUFile *file, void *unused, size_t size,
                     const VMStateField *field)
{
    g_autoptr(GPtrArray) phrases = describe_board();
    char saved[UINT8_MAX + 1];

    for (unsigned i = 0; i < phrases->len; i++) {
        if (qemu_get_counted_string(file, saved) == 0) {
            return -EINVAL;
        }
        if (strcmp(saved, phrases->pdata[i]) != 0) {
            error_report("the saved machine has %s, but this one has %s", saved,
                         (char *)phrases->pdata[i]);
            return -EINVAL;
        }
    }
    return 0;
}

static const VMStateInfo board_info = { "board", board_get, board_put };

static const VMStateField board_state_fields[] = {
    VMSTATE_COMPUTED("board", board_info),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription board_state = {
    .name = "skerry-board",
    .version_id = DTU_STATE_VERSION,
    .minimum_version_id = DTU_STATE_VERSION,
    .priority = MIG_PRI_MAX, /* before anything else can fail less clearly */
    .fields = board_state_fields,
};

void skerry_migration_init(void)
{
    vmstate_register(NULL, 0, &board_state, NULL);
}

/*
 * All memories are part of their elements' state, so nothing has to be sent in
 * rounds, and QEMU's migration thread is not needed.
 */
bool skerry_migration_save(const char *path, Error **errp)
{
    g_autoptr(QIOChannelFile) channel = NULL;
    QEMUFile *file;
    int result;
    int closed;

    if (migration_is_running()) {
        error_setg(errp, "QEMU is migrating the machine");
        return false;
    }
    channel = qio_channel_file_new_path(path, O_WRONLY | O_CREAT | O_TRUNC,
                                        0600, errp);
    if (!channel) {
        return false;
    }
    file = qemu_file_new_output(QIO_CHANNEL(channel));
    cpu_disable_ticks();
    global_state_store_running();
    qemu_savevm_state_header(file);
    result = qemu_savevm_state_complete_precopy_non_iterable(file, false);
    closed = qemu_fclose(file);
    if (result < 0 || closed < 0) {
        error_setg_errno(errp, -(result < 0 ? result : closed), "%s", path);
        return false;
    }
    return true;
}
