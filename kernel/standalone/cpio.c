/* The format is that of Linux's Documentation/driver-api/early-userspace/buffer-format.rst. */
#include "kernel/standalone/cpio.h"

#include <string.h>

#define MAGIC_PLAIN "070701"
#define MAGIC_SUMMED "070702"
#define MAGIC_SIZE 6
#define FIELD_DIGITS 8
#define HEADER_SIZE (MAGIC_SIZE + FIELD_COUNT * FIELD_DIGITS)
#define ALIGNMENT 4
#define TYPE_BITS 0170000
#define TYPE_REGULAR 0100000
#define TYPE_LINK 0120000

enum field {
    FIELD_INODE,
    FIELD_MODE,
    FIELD_UID,
    FIELD_GID,
    FIELD_LINKS,
    FIELD_MODIFIED,
    FIELD_SIZE,
    FIELD_HOME_MAJOR,
    FIELD_HOME_MINOR,
    FIELD_DEVICE_MAJOR,
    FIELD_DEVICE_MINOR,
    FIELD_NAME_SIZE,
    FIELD_SUM,
    FIELD_COUNT,
};

static const char cut_short[] = "the archive is cut short";

static bool looking_at(const struct cpio_reader *reader, const char *magic)
{
    size_t length = strlen(magic);

    return reader->size - reader->offset >= length &&
           !memcmp(reader->bytes + reader->offset, magic, length);
}

/* Says what stands where a header should. */
static const char *describe_stranger(const struct cpio_reader *reader)
{
#define COMPRESSED(tool) "the archive is compressed with " tool "; decompress it first"
    static const char old_format[] = "the archive is in an old format; write it with cpio -H newc";
    static const struct {
        const char *magic, *complaint;
    } known[] = {
        {"\x1f\x8b", COMPRESSED("gzip")},
        {"BZh", COMPRESSED("bzip2")},
        {"\xfd\x37zXZ", COMPRESSED("xz")},
        {"\x28\xb5\x2f\xfd", COMPRESSED("zstd")},
        {"\x02\x21\x4c\x18", COMPRESSED("lz4")},
        {"\x04\x22\x4d\x18", COMPRESSED("lz4")},
        {"\x89LZO", COMPRESSED("lzop")},
        {"\x5d", COMPRESSED("lzma")},
        {"070707", old_format},
        {"\xc7\x71", old_format},
    };

    if (reader->in_archive)
        return "the archive is damaged: an entry has no header";
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (looking_at(reader, known[i].magic))
            return known[i].complaint;
    return reader->offset ? "the archive is followed by something that is no archive"
                          : "it is neither an ELF program nor a cpio archive";
}

static bool parse_field(const uint8_t *digits, uint32_t *value)
{
    *value = 0;
    for (int i = 0; i < FIELD_DIGITS; i++) {
        unsigned decimal = digits[i] - '0', letter = (digits[i] | ('a' - 'A')) - 'a';

        if (decimal > 9 && letter > 'f' - 'a')
            return false;
        *value = *value << 4 | (decimal <= 9 ? decimal : 10 + letter);
    }
    return true;
}

static uint64_t padded(const struct cpio_reader *reader, uint64_t offset)
{
    return offset + (reader->archive_start - offset) % ALIGNMENT;
}

static const char *check_data(const struct cpio_entry *entry, const uint32_t *expected_sum)
{
    uint32_t type = entry->mode & TYPE_BITS, sum = 0;

    if (type == TYPE_LINK && (!entry->size || entry->size >= CPIO_PATH_SIZE || !*entry->data))
        return "the archive is damaged: a symbolic link is empty or too long";
    if (type != TYPE_REGULAR || !expected_sum)
        return NULL;
    for (uint32_t i = 0; i < entry->size; i++)
        sum += entry->data[i];
    return sum == *expected_sum ? NULL : "the archive is damaged: a file's checksum is wrong";
}

/* Gives a complaint, or NULL and moves past the entry. */
static const char *read_entry(struct cpio_reader *reader, struct cpio_entry *entry)
{
    bool summed = looking_at(reader, MAGIC_SUMMED);
    bool has_magic = summed || looking_at(reader, MAGIC_PLAIN);
    uint32_t fields[FIELD_COUNT];

    if (reader->size - reader->offset < HEADER_SIZE && (has_magic || reader->in_archive))
        return cut_short;
    if (!has_magic)
        return describe_stranger(reader);
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (!parse_field(reader->bytes + reader->offset + MAGIC_SIZE + i * FIELD_DIGITS,
                         &fields[i]))
            return "the archive is damaged: a header has a bad number";

    uint64_t name = reader->offset + HEADER_SIZE, name_end = name + fields[FIELD_NAME_SIZE];
    uint64_t data = padded(reader, name_end), end = data + fields[FIELD_SIZE];

    if (end > reader->size)
        return cut_short;
    if (name_end == name || !reader->bytes[name] || reader->bytes[name_end - 1] ||
        strlen((const char *)reader->bytes + name) >= CPIO_PATH_SIZE)
        return "the archive is damaged: a name is empty, unended or too long";
    *entry = (struct cpio_entry){
        .name = (const char *)reader->bytes + name,
        .data = reader->bytes + data,
        .size = fields[FIELD_SIZE],
        .mode = fields[FIELD_MODE],
        .uid = fields[FIELD_UID],
        .gid = fields[FIELD_GID],
        .links = fields[FIELD_LINKS],
        .modified = fields[FIELD_MODIFIED],
        .identity = {fields[FIELD_INODE], fields[FIELD_HOME_MAJOR], fields[FIELD_HOME_MINOR]},
        .device_major = fields[FIELD_DEVICE_MAJOR],
        .device_minor = fields[FIELD_DEVICE_MINOR],
    };
    const char *complaint = check_data(entry, summed ? &fields[FIELD_SUM] : NULL);

    if (!complaint)
        reader->offset = padded(reader, end) < reader->size ? padded(reader, end) : reader->size;
    return complaint;
}

enum cpio_step cpio_next(struct cpio_reader *reader, struct cpio_entry *entry)
{
    if (!reader->in_archive) {
        /* Zeros pad an archive, but a file that begins with them is something else. */
        while (reader->offset && reader->offset < reader->size && !reader->bytes[reader->offset])
            reader->offset++;
        if (reader->offset == reader->size)
            return CPIO_END;
        reader->archive_start = reader->offset;
    }
    reader->complaint = read_entry(reader, entry);
    if (reader->complaint)
        return CPIO_REFUSED;
    reader->in_archive = strcmp(entry->name, "TRAILER!!!") != 0;
    return reader->in_archive ? CPIO_ENTRY : CPIO_TRAILER;
}
