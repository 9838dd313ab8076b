/* hash.c - the tracer's hash of a name: every second byte of its MD5 (RFC 1321), in hex. */
#include <math.h>
#include <string.h>

#include "record.h"

enum { BLOCK = 64, LENGTH_BYTES = 8 };

static void add_block(uint32_t state[4], const uint32_t words[16])
{
    static const unsigned shifts[4][4] = {
        {7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    for (unsigned i = 0; i < 64; i++) {
        const uint32_t mixed[] = {(b & c) | (~b & d), (b & d) | (c & ~d), b ^ c ^ d, c ^ (b | ~d)};
        const unsigned word[] = {i, 5 * i + 1, 3 * i + 5, 7 * i};
        unsigned round = i / 16, shift = shifts[round][i % 4];
        uint32_t sine = (uint32_t)ldexp(fabs(sin(i + 1)), 32);
        uint32_t sum = a + mixed[round] + words[word[round] % 16] + sine;
        a = d;
        d = c;
        c = b;
        b += sum << shift | sum >> (32 - shift);
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
}

/* The text is followed by a 1 bit, zeros, and its length in bits at the end of a block. */
static uint32_t padded_byte(const char *text, size_t size, size_t padded_size, size_t at)
{
    if (at <= size)
        return at < size ? (unsigned char)text[at] : 0x80;
    size_t length_at = padded_size - LENGTH_BYTES;
    return at < length_at ? 0 : (uint32_t)((uint64_t)size * 8 >> 8 * (at - length_at)) & 0xff;
}

record_hash record_hash_of(const char *text)
{
    uint32_t state[4] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    size_t size = strlen(text), padded_size = ((size + LENGTH_BYTES) / BLOCK + 1) * BLOCK;
    for (size_t start = 0; start < padded_size; start += BLOCK) {
        uint32_t words[16] = {0};
        for (size_t i = 0; i < BLOCK; i++)
            words[i / 4] |= padded_byte(text, size, padded_size, start + i) << 8 * (i % 4);
        add_block(state, words);
    }
    record_hash hash;
    for (size_t i = 0; i < 4; i++)
        snprintf(hash.text + 4 * i, 5, "%02x%02x", state[i] & 0xff, state[i] >> 16 & 0xff);
    return hash;
}
