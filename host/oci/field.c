#include "host/oci/field.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/util.h"

#define MAX_FILE_SIZE (16 * MIB)
#define MAX_COMPLAINT 1024
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void field_fail(struct field field, const char *format, ...)
{
    char text[MAX_COMPLAINT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fail("%s: %s %s", field.file, *field.name ? field.name : "the top level", text);
}

static char *read_text(const char *path)
{
    char *text = resize(NULL, MAX_FILE_SIZE + 1, 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;

    if (!file || ferror(file))
        fail("cannot read %s: %s", path, strerror(errno));
    fclose(file);
    if (size > MAX_FILE_SIZE)
        fail("%s is larger than %llu MiB", path, MAX_FILE_SIZE / MIB);
    if (memchr(text, '\0', size))
        fail("%s holds NUL bytes, as UTF-16 does; it must be JSON in UTF-8", path);
    text[size] = '\0';
    return text;
}

static _Noreturn void fail_to_parse(const char *path, const char *text, struct json_tokener *parser)
{
    size_t line = 1;

    for (size_t i = 0; i < json_tokener_get_parse_end(parser); i++)
        line += text[i] == '\n';
    fail("%s: line %zu is not JSON: %s", path, line,
         json_tokener_error_desc(json_tokener_get_error(parser)));
}

struct field field_load(const char *path)
{
    char *contents = read_text(path);
    const char *text =
        contents + (strstr(contents, BYTE_ORDER_MARK) == contents ? strlen(BYTE_ORDER_MARK) : 0);
    struct json_tokener *parser = json_tokener_new();

    json_tokener_set_flags(parser, JSON_TOKENER_STRICT);
    struct field field = {json_tokener_parse_ex(parser, text, -1), path, ""};

    if (json_tokener_get_error(parser) != json_tokener_success)
        fail_to_parse(path, text, parser);
    json_tokener_free(parser);
    free(contents);
    return field;
}

/* Gives whether the field is there. */
static bool expect(struct field field, enum json_type type, const char *description)
{
    if (field.value && !json_object_is_type(field.value, type))
        field_fail(field, "must be %s, not %.40s", description,
                   json_object_to_json_string_ext(field.value, JSON_C_TO_STRING_NOSLASHESCAPE));
    return field.value;
}

static struct field member(struct field object, const char *key, struct json_object *value)
{
    return (struct field){value, object.file,
                          format_text("%s%s%s", object.name, *object.name ? "." : "", key)};
}

struct field field_get(struct field object, const char *path)
{
    for (const char *end = path; *end; path = end + 1) {
        end = strchrnul(path, '.');
        char *wanted = format_text("%.*s", (int)(end - path), path);
        struct json_object *found = NULL;

        if (expect(object, json_type_object, "an object")) {
            json_object_object_foreach(object.value, key, value)
                found = strcasecmp(key, wanted) == 0 ? value : found;
        }
        object = member(object, wanted, found);
        free(wanted);
    }
    return object;
}

size_t field_count(struct field list)
{
    return expect(list, json_type_array, "a list") ? json_object_array_length(list.value) : 0;
}

struct field field_at(struct field list, size_t index)
{
    return (struct field){index < field_count(list) ? json_object_array_get_idx(list.value, index)
                                                    : NULL,
                          list.file, format_text("%s[%zu]", list.name, index)};
}

void field_visit(struct field object, void (*visit)(const char *key, struct field, void *context),
                 void *context)
{
    if (!expect(object, json_type_object, "an object"))
        return;
    json_object_object_foreach(object.value, key, value)
        visit(key, member(object, key, value), context);
}

const char *field_text_or(struct field field, const char *fallback)
{
    if (!expect(field, json_type_string, "a string"))
        return fallback;
    const char *text = json_object_get_string(field.value);

    if (strlen(text) != (size_t)json_object_get_string_len(field.value))
        field_fail(field, "must not hold a NUL character");
    return text;
}

uint64_t field_number_or(struct field field, uint64_t fallback, uint64_t most)
{
    if (!expect(field, json_type_int, "a whole number"))
        return fallback;
    if (json_object_get_int64(field.value) < 0 || json_object_get_uint64(field.value) > most)
        field_fail(field, "must be from 0 to %" PRIu64 ", not %s", most,
                   json_object_get_string(field.value));
    return json_object_get_uint64(field.value);
}

bool field_flag(struct field field)
{
    return expect(field, json_type_boolean, "true or false") &&
           json_object_get_boolean(field.value);
}

uint64_t field_limit(struct field field)
{
    int64_t value =
        expect(field, json_type_int, "a whole number") ? json_object_get_int64(field.value) : 0;

    return value < 0 ? 0 : (uint64_t)value;
}

static struct field required(struct field field)
{
    if (!field.value)
        field_fail(field, "is missing");
    return field;
}

const char *field_text(struct field field)
{
    return field_text_or(required(field), "");
}

const char *field_absolute_path(struct field field)
{
    const char *path = field_text(field);

    if (path[0] != '/')
        field_fail(field, "must be an absolute path, not '%s'", path);
    return path;
}

uint64_t field_number(struct field field, uint64_t most)
{
    return field_number_or(required(field), 0, most);
}

char **field_texts(struct field list)
{
    size_t count = field_count(list);
    char **texts = resize(NULL, count + 2, sizeof(*texts));

    for (size_t i = 0; i < count; i++)
        texts[i] = (char *)field_text(field_at(list, i));
    texts[count] = texts[count + 1] = NULL;
    return texts;
}

static void note_if_set(const char *key, struct field field, void *any)
{
    (void)key;
    *(bool *)any |= field_is_set(field);
}

bool field_is_set(struct field field)
{
    bool any = false;

    if (json_object_is_type(field.value, json_type_array))
        return field_count(field);
    if (!json_object_is_type(field.value, json_type_object))
        return json_object_get_boolean(field.value);
    field_visit(field, note_if_set, &any);
    return any;
}

struct json_object *list_append(struct json_object *list, const char *const *texts)
{
    list = list ?: json_object_new_array();
    for (; *texts; texts++)
        json_object_array_add(list, json_object_new_string(*texts));
    return list;
}

void object_add_text(struct json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, json_object_new_string(text));
}
