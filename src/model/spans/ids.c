/* ids.c - a thread's host, pid, rank and tid: their order, and their bytes for another rank. */
#include "model/spans/spans.h"

static int id_order(pfw_value a, pfw_value b)
{
    char a_room[PFW_NUMBER_TEXT], b_room[PFW_NUMBER_TEXT];
    int order = (a.kind == PFW_NESTED) - (b.kind == PFW_NESTED);
    order = order ? order : pfw_value_order(a, b);
    return order ? order : pfw_text_compare(pfw_value_text(a, a_room), pfw_value_text(b, b_room));
}

int pfw_process_order(const pfw_thread *a, const pfw_thread *b)
{
    int order = id_order(a->host, b->host);
    order = order ? order : id_order(a->pid, b->pid);
    return order ? order : id_order(a->rank, b->rank);
}

int pfw_thread_order(const pfw_thread *a, const pfw_thread *b)
{
    int order = pfw_process_order(a, b);
    return order ? order : id_order(a->tid, b->tid);
}

static void put_id(pfw_buf *out, pfw_value id)
{
    pfw_put_varint(out, id.kind);
    pfw_put_varint(out, id.scale);
    if (pfw_value_has_text(id))
        pfw_put_text(out, (pfw_text){id.text, id.size});
    else
        pfw_put_words(out, &id.number, sizeof id.number);
}

static bool get_id(pfw_cursor *in, pfw_arena *arena, pfw_value *id)
{
    *id = (pfw_value){.kind = (uint8_t)pfw_get_at_most(in, PFW_NESTED)};
    id->scale = (uint8_t)pfw_get_at_most(in, PFW_MAX_SCALE);
    if (!pfw_value_has_text(*id)) {
        pfw_get_words(in, &id->number, sizeof id->number);
        return true;
    }
    *id = pfw_text_value(id->kind, pfw_arena_copy(arena, pfw_get_text(in)));
    return id->text;
}

void pfw_put_thread_ids(pfw_buf *out, const pfw_thread *thread)
{
    put_id(out, thread->host);
    put_id(out, thread->pid);
    put_id(out, thread->tid);
    put_id(out, thread->rank);
    pfw_put_varint(out, thread->is_async);
}

bool pfw_get_thread_ids(pfw_cursor *in, pfw_arena *arena, pfw_thread *thread)
{
    *thread = (pfw_thread){0};
    bool ok = get_id(in, arena, &thread->host) && get_id(in, arena, &thread->pid) &&
              get_id(in, arena, &thread->tid) && get_id(in, arena, &thread->rank);
    thread->is_async = pfw_get_varint(in);
    return ok;
}
