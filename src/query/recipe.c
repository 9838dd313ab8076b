#include "query/recipe.h"

#include "base/file.h"
#include "base/number.h"
#include "input/provenance.h"
#include "json/file.h"
#include "json/writer.h"

#define VERSION "1"
#define KNOWN_KEYS "version name description query time_range include_metadata"

typedef struct {
    const char *path;
    pfw_arena *arena;
    pfw_object object;
    pfw_error *err;
} recipe_file;

static pfw_status read_string(recipe_file *file, const char *key, pfw_text *out)
{
    const pfw_member *member = pfw_json_find(&file->object, NULL, pfw_text_of(key));
    *out = pfw_text_of("");
    if (!member)
        return PFW_OK;
    if (member->type != PFW_JSON_STRING)
        return pfw_fail(file->err, PFW_EINVAL, "%s: \"%s\" must be a string, or be left out",
                        file->path, key);
    char *text = pfw_arena_alloc(file->arena, member->value_size);
    if (!text)
        return pfw_fail_memory(file->err);
    *out = (pfw_text){text, pfw_json_unescape(pfw_member_value(&file->object, member), text)};
    return PFW_OK;
}

/* Returns how many keys are known. */
static size_t list_unknown_keys(const pfw_object *object, pfw_buf *list)
{
    size_t known = 0;
    for (uint32_t i = 0; i < object->count; i = object->members[i].next) {
        pfw_text key = pfw_member_key(object, &object->members[i]);
        if (pfw_text_among(key, KNOWN_KEYS))
            known++;
        else if (list->size < 200)
            pfw_buf_printf(list, "%s\"%.*s\"", list->size ? ", " : "", (int)PFW_MIN(key.size, 40),
                           key.data);
    }
    return known;
}

static pfw_status read_members(recipe_file *file, pfw_recipe *recipe, pfw_buf *ignored_keys)
{
    const pfw_object *object = &file->object;
    if (list_unknown_keys(object, ignored_keys) == 0)
        return pfw_fail(file->err, PFW_EINVAL,
                        "%s is not a recipe: it has no \"query\" or \"name\" key", file->path);
    for (uint32_t i = 0; i < object->count; i = object->members[i].next) {
        pfw_text key = pfw_member_key(object, &object->members[i]);
        if (pfw_text_among(key, KNOWN_KEYS) &&
            pfw_json_find(object, NULL, key) != &object->members[i])
            return pfw_fail(file->err, PFW_EINVAL, "%s: the key \"%.*s\" is given twice",
                            file->path, (int)key.size, key.data);
    }
    const pfw_member *version = pfw_json_find(object, NULL, pfw_text_of("version"));
    if (version && version->type != PFW_JSON_NUMBER)
        return pfw_fail(file->err, PFW_EINVAL, "%s: \"version\" must be a number", file->path);
    if (version && pfw_compare_numbers(pfw_member_value(object, version), pfw_text_of(VERSION)) > 0)
        return pfw_fail(file->err, PFW_EINVAL,
                        "%s has a recipe version above " VERSION "; upgrade pfwkit", file->path);
    const pfw_member *flag = pfw_json_find(object, NULL, pfw_text_of("include_metadata"));
    if (flag && flag->type != PFW_JSON_TRUE && flag->type != PFW_JSON_FALSE)
        return pfw_fail(file->err, PFW_EINVAL, "%s: \"include_metadata\" must be true or false",
                        file->path);
    recipe->include_metadata = !flag || flag->type != PFW_JSON_FALSE;
    PFW_TRY(read_string(file, "name", &recipe->name));
    PFW_TRY(read_string(file, "description", &recipe->description));
    PFW_TRY(read_string(file, "time_range", &recipe->time_range));
    return read_string(file, "query", &recipe->query);
}

pfw_status pfw_recipe_read(const char *path, pfw_arena *arena, pfw_recipe *recipe,
                           pfw_buf *ignored_keys, pfw_error *err)
{
    recipe_file file = {.path = path, .arena = arena, .err = err};
    pfw_buf text = {0}, members = {0};
    pfw_status st = pfw_json_read_file(path, "a recipe", "{\"query\": \"dur > 1000\"}",
                                       PFW_LARGEST_SETTINGS, &text, &members, &file.object, err);
    if (st == PFW_OK)
        st = read_members(&file, recipe, ignored_keys);
    /* One of those keys may be the filter, misspelt. */
    if (st == PFW_OK && ignored_keys->size && !pfw_text_trim(recipe->query).size &&
        !recipe->time_range.size)
        st = pfw_fail(err, PFW_EINVAL,
                      "%s would select everything, since it has no \"query\" and pfwkit does not "
                      "know the keys %s; correct or remove them",
                      path, pfw_buf_terminate(ignored_keys));
    pfw_buf_free(&text);
    pfw_buf_free(&members);
    return st == PFW_OK ? pfw_buf_check(ignored_keys, err) : st;
}

static void put_line(pfw_buf *json, const char *key, pfw_text value)
{
    pfw_buf_printf(json, "  \"%s\": ", key);
    pfw_json_string(json, value.size ? value : pfw_text_of(""));
    pfw_buf_string(json, ",\n");
}

pfw_status pfw_recipe_write(const char *path, const pfw_recipe *recipe, pfw_error *err)
{
    pfw_buf json = {0};
    pfw_buf_string(&json, "{\n  \"version\": " VERSION ",\n");
    put_line(&json, "name", recipe->name);
    put_line(&json, "description", recipe->description);
    put_line(&json, "query", recipe->query);
    if (recipe->time_range.size)
        put_line(&json, "time_range", recipe->time_range);
    pfw_buf_printf(&json, "  \"include_metadata\": %s\n}\n",
                   recipe->include_metadata ? "true" : "false");

    pfw_outfile file = {0};
    pfw_status st = pfw_buf_check(&json, err);
    if (st == PFW_OK)
        st = pfw_check_replaceable(path, err);
    if (st == PFW_OK)
        st = pfw_outfile_open(&file, path, (pfw_audience){0}, err);
    file.marked = true;
    if (st == PFW_OK)
        st = pfw_outfile_write(&file, json.data, json.size, err);
    if (st == PFW_OK)
        st = pfw_outfile_commit(&file, err);
    pfw_outfile_close(&file);
    pfw_buf_free(&json);
    return st;
}
