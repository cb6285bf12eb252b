/* Reading JSON. A value of the wrong type fails with a line that names its file and its field. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>

/* Fields, and the texts that they give, last as long as the process. */
struct field {
    struct json_object *value; /* NULL if it is absent or null. */
    const char *file;
    const char *name; /* As "process.args[0]". */
};

/* Gives the whole of a file. */
struct field field_load(const char *path);

/* A member, by a path such as "linux.resources". Like runc, it disregards the case of keys. */
struct field field_get(struct field object, const char *path);

/* The elements of a list. An absent list is empty. */
size_t field_count(struct field list);
struct field field_at(struct field list, size_t index);
#define FOR_EACH_ELEMENT(element, list)                                       \
    for (struct field element##_list = (list), element; element##_list.value; \
         element##_list.value = NULL)                                         \
        for (size_t element##_index = 0;                                      \
             element##_index < field_count(element##_list) &&                 \
             (element = field_at(element##_list, element##_index), true);     \
             element##_index++)

/* Calls `visit` with each key of an object, and its value. */
void field_visit(struct field object, void (*visit)(const char *key, struct field, void *context),
                 void *context);

/* These give the fallback, or false, for an absent field. */
const char *field_text_or(struct field field, const char *fallback);
uint64_t field_number_or(struct field field, uint64_t fallback, uint64_t most);
bool field_flag(struct field field);
/* A limit, for which a negative number means none. Gives 0 for none. */
uint64_t field_limit(struct field field);

/* These fail for an absent field. */
const char *field_text(struct field field);
const char *field_absolute_path(struct field field);
uint64_t field_number(struct field field, uint64_t most);

/* A list of texts, ended by NULL, with room for one more. */
char **field_texts(struct field list);

/* Whether it says anything: it is not absent, false, 0 or empty, nor made only of such. */
bool field_is_set(struct field field);

/* Fails with "FILE: FIELD ", and then the text. */
__attribute__((format(printf, 2, 3))) _Noreturn void field_fail(struct field field,
                                                                const char *format, ...);

/* For writing JSON: adds texts, up to a NULL, to a list or to a new one, and gives it. */
struct json_object *list_append(struct json_object *list, const char *const *texts);
void object_add_text(struct json_object *object, const char *key, const char *text);
