/*
 * Selective inheritance (thesis 4.6.2): the parent's side
 *
 * Each of the parent's sessions that the child needs is cloned once, with the
 * chosen handles. A clone can open files only if its mount or service is
 * inherited too. A Record in the StartInfo tells the child what is where.
 * The next program in the caller's own VPE gets such a record too, which names
 * the sessions as they are.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/record.h"
#include "userland/lib/internal.h"

/* Beside INHERIT_FILES, for a fork */
#define INHERIT_CLOSE_ON_EXEC (1U << 31)

/* What becomes of one of the parent's connections */
typedef struct Plan {
    bool is_needed;
    Selector session;
    FileClone request;
} Plan;

static struct {
    uint64_t close_on_exec[FILE_MAX_DESCRIPTORS / 64]; /* for a fork */
    Plan plans[MAX_CONNECTIONS];
    File *files[FILE_MAX_DESCRIPTORS + 1]; /* of record.files, or NULL */
    unsigned clone_flags;                  /* for every session */
    Selector working_session; /* of the working directory, if it is new */
    Record record;
} bequest;

static Plan *plan_of(const Connection *connection)
{
    return &bequest.plans[connection - connections];
}

static Plan *plan_need(const Connection *connection)
{
    Plan *plan = plan_of(connection);

    if (!plan->is_needed) {
        *plan = (Plan){ true, .request = { CLONE_NO_ROOT, .root = FILE_ROOT } };
    }
    return plan;
}

static void plan_need_root(const Connection *connection)
{
    if (connection) {
        plan_need(connection)->request.flags = 0;
    }
}

static bool plan_has_root(const Connection *connection)
{
    const Plan *plan = plan_of(connection);

    return plan->is_needed && !(plan->request.flags & CLONE_NO_ROOT);
}

/* The compiler's own function would need its library. */
static unsigned count_ones(uint64_t word)
{
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >>
           56;
}

/* A clone numbers its handles from zero. */
static uint16_t plan_renumber(const Plan *plan, unsigned handle)
{
    const uint64_t *words = plan->request.handles;
    uint16_t number =
        count_ones(words[handle / 64] & ~(UINT64_MAX << handle % 64));

    for (unsigned word = 0; word < handle / 64; word++) {
        number += count_ones(words[word]);
    }
    return number;
}

static bool same_path(const Mount *a, const Mount *b)
{
    return a->length == b->length && memcmp(a->path, b->path, a->length) == 0;
}

/* Gives the entry for a path, which may replace an earlier one. */
static Status choose_mount(const Mount *mount, MountRecord **chosen)
{
    Record *record = &bequest.record;
    unsigned i = 0;

    while (i < record->mount_count &&
           !same_path(&record->mounts[i].mount, mount)) {
        i++;
    }
    if (i == VFS_MAX_MOUNTS) {
        return ERR_TOO_MANY_FILES;
    }
    record->mount_count = max_u64(record->mount_count, i + 1);
    record->mounts[i] = (MountRecord){ .mount = *mount };
    *chosen = &record->mounts[i];
    return ERR_NONE;
}

static Status add_mount(Vpe *child, const InheritedMount *wanted,
                        unsigned flags, bool has_working_directory)
{
    const File *inside =
        has_working_directory ? name_space.working_directory : NULL;
    Mount mount = { 0 };
    MountRecord *chosen;

    TRY(mount_parse(wanted->path, &mount));
    TRY(choose_mount(&mount, &chosen));
    TRY(vpe_allocate_selectors(child, SESSION_CAPS, &chosen->session));
    if (inside) {
        bequest.working_session = chosen->session;
    }
    flags |= bequest.clone_flags | (wanted->read_only ? CLONE_READ_ONLY : 0);
    return mount_clone(wanted->source, flags, inside, child->selector,
                       chosen->session);
}

static bool lies_within(const char *path, const char *directory)
{
    size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);

    return strnlen(path, length) == length &&
           memcmp(path, directory, length) == 0 &&
           (path[length] == '\0' || path[length] == '/');
}

/* Gives the mount that gets the working directory, or NULL. */
static Status place_confined(Vpe *child, const Inheritance *inheritance,
                             const InheritedMount **holder)
{
    static char here[FILE_PATH_SIZE];
    const InheritedMount *around = NULL;

    TRY(vfs_working_directory(here, sizeof(here)));
    for (size_t i = 0; i < inheritance->mount_count; i++) {
        const InheritedMount *mount = &inheritance->mounts[i];

        if (lies_within(here, mount->path) &&
            (!around || lies_within(mount->path, around->path))) {
            around = mount;
        }
    }
    if (!around) {
        return add_mount(child, &(InheritedMount){ here, ".", true },
                         CLONE_NO_NAMES, true);
    }
    *holder = strcmp(around->path, around->source) == 0 ? around : NULL;
    return ERR_NONE;
}

static Status choose_mounts(Vpe *child, const Inheritance *inheritance)
{
    Record *record = &bequest.record;
    const InheritedMount *holder = NULL;
    MountRecord *chosen;

    if (inheritance->flags & INHERIT_MOUNTS) {
        record->umask = name_space.umask;
        for (unsigned i = 0; i < name_space.mount_count; i++) {
            TRY(choose_mount(&name_space.mounts[i], &chosen));
        }
    } else if (inheritance->flags & INHERIT_CONFINED) {
        TRY(place_confined(child, inheritance, &holder));
    }
    for (size_t i = 0; i < inheritance->mount_count; i++) {
        const InheritedMount *wanted = &inheritance->mounts[i];

        TRY(add_mount(child, wanted, 0, holder && wanted == holder));
    }
    for (unsigned i = 0; i < record->mount_count; i++) {
        plan_need_root(record->mounts[i].mount.connection);
    }
    return ERR_NONE;
}

/* A session that is lost is inherited as it is: its selectors stay empty. */
static Status unless_gone(Status status)
{
    return status == ERR_SERVER_GONE ? ERR_NONE : status;
}

static Status choose_file(int fd, File *file)
{
    Record *record = &bequest.record;
    unsigned index = record->file_count++;

    if (file->first_record >= index ||
        bequest.files[file->first_record] != file) {
        file->first_record = index;
    }
    bequest.files[index] = file;
    record->files[index] = (FileRecord){ .fd = fd, .identity = file->identity };
    record->files[index].original = record->files[file->first_record].fd;
    if (!file->connection) {
        return ERR_NONE;
    }
    TRY(clone_add_file(&plan_need(file->connection)->request, file));
    return unless_gone(file_settle(file));
}

static File *inherited_file(const Inheritance *inheritance, int fd)
{
    for (size_t i = inheritance->file_count; i > 0; i--) {
        if (inheritance->files[i - 1].child == fd) {
            return descriptor_file(inheritance->files[i - 1].parent);
        }
    }
    return (inheritance->flags & INHERIT_FILES) &&
                   (!descriptors[fd].close_on_exec ||
                    (inheritance->flags & INHERIT_CLOSE_ON_EXEC))
               ? descriptors[fd].file
               : NULL;
}

static Status choose_working_directory(void)
{
    File *directory = name_space.working_directory;
    Record *record = &bequest.record;

    if (bequest.working_session) {
        bequest.files[record->file_count] = NULL;
        record->files[record->file_count++] =
            (FileRecord){ bequest.working_session, WORKING_DIRECTORY,
                          WORKING_DIRECTORY, .identity.kind = KIND_DIRECTORY };
    } else if (directory && plan_has_root(directory->connection)) {
        return choose_file(WORKING_DIRECTORY, directory);
    }
    return ERR_NONE;
}

static Status choose_files(const Inheritance *inheritance)
{
    int end = descriptors_end;

    for (size_t i = 0; i < inheritance->file_count; i++) {
        InheritedFile wanted = inheritance->files[i];

        if (wanted.child < 0 || wanted.child >= FILE_MAX_DESCRIPTORS ||
            (wanted.parent != -1 && !descriptor_file(wanted.parent))) {
            return ERR_BAD_FILE;
        }
        end = wanted.child < end ? end : wanted.child + 1;
    }
    for (int fd = 0; fd < end; fd++) {
        File *file = inherited_file(inheritance, fd);

        if (file) {
            TRY(choose_file(fd, file));
        }
    }
    return choose_working_directory();
}

static Status clone_sessions(Vpe *child)
{
    for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
        Plan *plan = &bequest.plans[i];

        if (plan->is_needed) {
            plan->request.flags |= bequest.clone_flags;
            TRY(vpe_allocate_selectors(child, SESSION_CAPS, &plan->session));
            TRY(unless_gone(connection_clone(&connections[i], &plan->request,
                                             child->selector, plan->session)));
        }
    }
    return ERR_NONE;
}

static Selector service_session(const Connection *connection)
{
    return connection && plan_has_root(connection)
               ? plan_of(connection)->session
               : 0;
}

static void record_sessions(Record *record, bool are_cloned)
{
    record->pipes = service_session(pipe_connection);
    record->terminal = service_session(terminal_connection);
    for (unsigned i = 0; i < record->mount_count; i++) {
        MountRecord *entry = &record->mounts[i];

        if (entry->mount.connection) {
            entry->session = plan_of(entry->mount.connection)->session;
            entry->mount.connection = NULL;
        }
    }
    for (unsigned i = 0; i < record->file_count; i++) {
        const File *file = bequest.files[i];

        if (file && file->connection) {
            const Plan *plan = plan_of(file->connection);

            record->files[i].session = plan->session;
            if (are_cloned) {
                record->files[i].identity.handle =
                    plan_renumber(plan, file->identity.handle);
            }
        }
    }
}

static size_t record_size(const Record *record)
{
    return offsetof(Record, files) + record->file_count * sizeof(FileRecord);
}

static void choose_confinement(const Inheritance *inheritance)
{
    bool may_write = false;

    for (size_t i = 0; i < inheritance->mount_count; i++) {
        may_write |= !inheritance->mounts[i].read_only;
    }
    bequest.clone_flags = CLONE_CONFINED;
    bequest.record.umask = name_space.umask;
    if (pipe_connection) {
        plan_need(pipe_connection)->request.flags =
            may_write ? 0 : CLONE_READ_ONLY;
    }
}

static Status choose(Vpe *child, const Inheritance *inheritance)
{
    Record *record = &bequest.record;

    vfs_reconnect();
    for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
        bequest.plans[i].is_needed = false;
    }
    memset(record, 0, offsetof(Record, files));
    record->umask = DEFAULT_UMASK;
    bequest.clone_flags = 0;
    bequest.working_session = 0;
    if (inheritance->flags & INHERIT_CONFINED) {
        choose_confinement(inheritance);
    }
    if (inheritance->flags & INHERIT_SERVICES) {
        plan_need_root(pipe_connection);
        plan_need_root(terminal_connection);
    }
    TRY(choose_mounts(child, inheritance));
    return choose_files(inheritance);
}

static Status bequeath(Vpe *child, const Inheritance *inheritance)
{
    TRY(choose(child, inheritance));
    TRY(clone_sessions(child));
    record_sessions(&bequest.record, true);
    return ERR_NONE;
}

Status vfs_bequeath(Vpe *child, const Inheritance *inheritance)
{
    Inheritance known = *inheritance;

    known.flags &= INHERIT_ALL | INHERIT_CONFINED;
    TRY(bequeath(child, &known));
    return vpe_set_files(child, &bequest.record, record_size(&bequest.record));
}

Status vfs_bequeath_to_clone(Vpe *child)
{
    memset(bequest.close_on_exec, 0, sizeof(bequest.close_on_exec));
    for (int fd = 0; fd < descriptors_end; fd++) {
        bequest.close_on_exec[fd / 64] |=
            (uint64_t)descriptors[fd].close_on_exec << fd % 64;
    }
    return bequeath(
        child, &(Inheritance){ .flags = INHERIT_ALL | INHERIT_CLOSE_ON_EXEC });
}

Status vfs_prepare_exec(void)
{
    TRY(choose(NULL, &(Inheritance){ .flags = INHERIT_ALL }));
    for (size_t i = 0; i < MAX_CONNECTIONS; i++) {
        if (bequest.plans[i].is_needed) {
            TRY(connection_open(&connections[i]));
            bequest.plans[i].session = connections[i].session.selector;
        }
    }
    record_sessions(&bequest.record, false);
    return ERR_NONE;
}

void vfs_hand_over(StartHeader *next)
{
    for (int fd = 0; fd < descriptors_end; fd++) {
        if (descriptors[fd].close_on_exec) {
            descriptor_set(fd, NULL, false);
        }
    }
    for (Plan *plan = bequest.plans; plan < bequest.plans + MAX_CONNECTIONS;
         plan++) {
        if (plan->is_needed) {
            selector_hand_over(plan->session, SESSION_CAPS, next);
        }
    }
    slots_release();
    next->files_size = record_size(&bequest.record);
    memcpy(START_INFO->files, &bequest.record, next->files_size);
}

void vfs_continue_clone(void)
{
    vfs_start(&bequest.record, record_size(&bequest.record));
    for (int fd = 0; fd < descriptors_end; fd++) {
        descriptors[fd].close_on_exec =
            bequest.close_on_exec[fd / 64] >> fd % 64 & 1;
    }
}
