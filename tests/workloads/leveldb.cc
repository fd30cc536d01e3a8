/*
 * leveldb fill|check DATABASE COUNT: a table of entries in Debian's LevelDB
 *
 * `fill` creates the table, inserts the entries and selects each. `check` opens
 * it, verifies every checksum, and wants exactly those entries.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <leveldb/db.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>

static constexpr size_t VALUE_SIZE = 1024;

static void expect(const leveldb::Status &status)
{
    if (!status.ok()) {
        errx(EXIT_FAILURE, "%s", status.ToString().c_str());
    }
}

/* The keys sort as their numbers do. */
static std::string key_of(unsigned number)
{
    std::string digits = std::to_string(number);

    return "key" + std::string(10 - digits.size(), '0') + digits;
}

static std::string value_of(unsigned number)
{
    std::string value = std::to_string(number * 2654435761U);

    value.resize(VALUE_SIZE, static_cast<char>('a' + number % 26));
    return value;
}

static void fill(leveldb::DB &database, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        expect(database.Put({}, key_of(i), value_of(i)));
    }
    for (unsigned i = 0; i < count; i++) {
        std::string value;

        expect(database.Get({}, key_of(i), &value));
        if (value != value_of(i)) {
            errx(EXIT_FAILURE, "entry %u is wrong", i);
        }
    }
}

static void check(leveldb::DB &database, unsigned count)
{
    leveldb::ReadOptions options;

    options.verify_checksums = true;

    std::unique_ptr<leveldb::Iterator> entry(database.NewIterator(options));
    unsigned found = 0;

    for (entry->SeekToFirst(); entry->Valid(); entry->Next(), found++) {
        if (entry->key() != key_of(found) ||
            entry->value() != value_of(found)) {
            errx(EXIT_FAILURE, "entry %u is wrong", found);
        }
    }
    expect(entry->status());
    if (found != count) {
        errx(EXIT_FAILURE, "there are %u entries", found);
    }
}

int main(int argc, char **argv)
{
    std::string verb = argc == 4 ? argv[1] : "";

    if (verb != "fill" && verb != "check") {
        errx(EXIT_FAILURE, "usage: leveldb fill|check DATABASE COUNT");
    }

    unsigned count = std::stoul(argv[3]);
    leveldb::Options options;
    leveldb::DB *opened;

    options.create_if_missing = options.error_if_exists = verb == "fill";
    options.paranoid_checks = true;
    expect(leveldb::DB::Open(options, argv[2], &opened));

    std::unique_ptr<leveldb::DB> database(opened);

    (verb == "fill" ? fill : check)(*database, count);
    printf("%u entries ok\n", count);
    return EXIT_SUCCESS;
}
