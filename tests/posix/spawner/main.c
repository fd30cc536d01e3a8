/*
 * spawner GROUP...: runs groups of checks
 * spawner as ROLE...: is the program that such a check executes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "spawner.h"

static const Command groups[] = {
    { "fork", spawner_fork },
    { "vfork", spawner_vfork },
    { "exec", spawner_exec },
    { "scripts", spawner_scripts },
    { "threads", spawner_threads },
    { "refusals", exec_says_what_is_wrong_with_an_elf_file },
    { "quota", forks_end_at_the_quota_and_leak_nothing },
    { "no-pager", fork_and_exec_need_a_pager },
    { "idle-children", idle_children_share_their_parents_pages },
    { "former-mappings", former_mappings_cost_a_fork_nothing },
    { "file-in-pieces", a_file_mapped_in_pieces_is_one_mapping },
    { NULL },
};

int main(int argc, char **argv)
{
    if (argc == 1 && argv[0][0] == '\0') {
        return play_role(WORDS("nameless"));
    }
    if (argc > 2 && strcmp(argv[1], "as") == 0) {
        return play_role(argv + 2);
    }
    if (argc > 2 && strcmp(argv[1], "as echo") == 0) {
        return play_role(WORDS("echo", argv[2], argv[3]));
    }
    commands_run(groups, argv + 1);
    return 0;
}
