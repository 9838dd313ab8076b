#include "event/role.h"

pfw_value pfw_phase_letter(pfw_value ph)
{
    static const char letters[] = "XCAM";
    int64_t code;
    if (!pfw_value_is_number(ph) || !pfw_value_as_integer(ph, &code) || code < 1 || code > 4)
        return ph;
    return pfw_text_value(PFW_STRING, (pfw_text){&letters[code - 1], 1});
}

char pfw_shape_phase(pfw_chunk *chunk, const pfw_shape *shape)
{
    const pfw_member *member = pfw_shape_find(shape, "ph");
    if (!member || member->tag)
        return 0;
    pfw_value ph = pfw_phase_letter(pfw_bind_member(chunk, shape, member).value);
    return *(ph.kind == PFW_STRING && ph.size == 1 ? ph.text : "");
}

static pfw_role role_of(pfw_chunk *chunk, const pfw_shape *shape)
{
    static const struct {
        const char *name;
        pfw_role role;
    } metadata[] = {{"FH", PFW_ROLE_FILE},
                    {"HH", PFW_ROLE_HOST},
                    {"SH", PFW_ROLE_STRING},
                    {"PR", PFW_ROLE_PROCESS},
                    {"CM", PFW_ROLE_SETTING},
                    {PFW_COPY_RECORD, PFW_ROLE_PROVENANCE},
                    {PFW_PART_RECORD, PFW_ROLE_PROVENANCE},
                    {PFW_FROM_RECORD, PFW_ROLE_PROVENANCE},
                    {PFW_LOSSES_RECORD, PFW_ROLE_LOSSES}};
    if (!pfw_shape_is_record(shape))
        return PFW_ROLE_NONE;
    const pfw_object *record = &shape->record;
    if (pfw_shape_phase(chunk, shape) == 'M') {
        const pfw_member *name = pfw_shape_find(shape, "name");
        for (size_t i = 0; i < PFW_COUNT(metadata); i++)
            if (pfw_member_says(record, name, metadata[i].name))
                return metadata[i].role;
        return PFW_ROLE_METADATA;
    }
    if (!pfw_member_says(record, pfw_shape_find(shape, "cat"), "dftracer"))
        return PFW_ROLE_EVENT;
    const pfw_member *name = pfw_shape_find(shape, "name");
    if (pfw_member_says(record, name, "start"))
        return PFW_ROLE_START;
    return pfw_member_says(record, name, "end") ? PFW_ROLE_END : PFW_ROLE_EVENT;
}

const uint8_t *pfw_chunk_roles(pfw_chunk *chunk)
{
    uint8_t *roles = pfw_chunk_alloc(chunk, chunk->shape_count);
    for (uint32_t i = 0; roles && i < chunk->shape_count; i++)
        roles[i] = (uint8_t)role_of(chunk, chunk->shapes[i]);
    return roles;
}

pfw_binding pfw_bind_host_key(pfw_chunk *chunk, const pfw_shape *shape)
{
    const pfw_member *hash = pfw_shape_find(shape, "args.hhash");
    return pfw_bind_member(chunk, shape, hash ? hash : pfw_shape_find(shape, "args.hostname"));
}
