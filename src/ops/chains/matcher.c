#include "ops/chains/matcher.h"

static uint64_t chain_count(const pfw_matcher *m)
{
    return m->dropped + PFW_LENGTH(&m->pending, pfw_chain);
}

/* Reports the chains that no live attempt can replace. */
static void report(pfw_matcher *m)
{
    uint64_t certain = m->live ? m->attempts[m->side][0].chains : chain_count(m);
    for (; m->dropped + m->reported < certain; m->reported++)
        m->found(m->state, &PFW_ITEMS(&m->pending, pfw_chain)[m->reported]);
    size_t done = m->reported * sizeof(pfw_chain);
    if (done == 0 || done < m->pending.size / 2)
        return;
    memmove(m->pending.data, m->pending.data + done, m->pending.size -= done);
    m->dropped += m->reported;
    m->reported = 0;
}

static void keep(pfw_matcher *m, const pfw_attempt *attempt, uint32_t term)
{
    if (m->taken_at[term] == m->step)
        return;
    m->taken_at[term] = m->step;
    pfw_attempt *kept = &m->attempts[m->side][m->live++];
    *kept = *attempt;
    kept->term = term;
}

/* Returns whether the attempt is complete. */
static bool advance(pfw_matcher *m, const pfw_attempt *attempt, uint32_t symbol)
{
    const pfw_term *term = &m->pattern->terms[attempt->term];
    if (term->symbol == symbol && attempt->term + 1 == m->pattern->count) {
        m->pending.size = (attempt->chains - m->dropped) * sizeof(pfw_chain);
        pfw_buf_add(&m->pending, &(pfw_chain){attempt->first, m->at}, sizeof(pfw_chain));
        return true;
    }
    if (term->symbol == symbol)
        keep(m, attempt, attempt->term + 1);
    if (term->stops && !term->stops[symbol])
        keep(m, attempt, attempt->term);
    return false;
}

void pfw_matcher_feed(pfw_matcher *m, uint32_t symbol, int64_t time, int64_t bytes, size_t thread)
{
    m->at.time = time;
    m->at.thread = thread;
    pfw_chain_mark before = m->at;
    m->at.events++;
    m->at.bytes += bytes > 0 ? (uint64_t)bytes : 0;
    bool starts = symbol == m->pattern->terms[0].symbol;
    if (!m->live && !starts)
        return;

    const pfw_attempt *attempts = m->attempts[m->side];
    size_t count = m->live;
    m->side ^= 1;
    m->live = 0;
    m->step++;
    bool completed = false;
    for (size_t i = 0; i < count && !completed; i++)
        completed = advance(m, &attempts[i], symbol);
    if (starts && !completed)
        advance(m, &(pfw_attempt){.chains = chain_count(m), .first = before}, symbol);
    if (m->pending.size)
        report(m);
}

void pfw_matcher_finish(pfw_matcher *m)
{
    m->live = 0;
    report(m);
    m->at = (pfw_chain_mark){0};
}
