#include "base/arena.h"

#include "base/paging.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Under AddressSanitizer every allocation gets a block of its own, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum { LARGE_SIZE = 0 };
#else
enum { LARGE_SIZE = 32 << 10 };
#endif
/* Most arenas stay small, so blocks begin small and double. */
enum { SMALLEST_BLOCK = 4 << 10, LARGEST_BLOCK = 128 << 10, HUGE_SIZE = 1 << 20, ALIGNMENT = 8 };

struct ca_block {
    struct ca_block *next;
    struct ca_block **link; /* what points to a large block */
    uint32_t size;          /* of a shared block, with this header */
    bool is_paged;
};

struct ca_cleanup {
    struct ca_cleanup *next;
    void (*release)(void *);
    void *object;
};

static void (*last_words)(void);

void ca_on_sudden_exit(void (*clean_up)(void))
{
    last_words = clean_up;
}

void ca_clean_up_for_exit(void)
{
    if (last_words)
        last_words();
}

void ca_out_of_memory(void)
{
    fputs("clusteran: error: out of memory; try a lower --memory_limit or fewer --jobs\n", stderr);
    ca_clean_up_for_exit();
    _exit(1);
}

static size_t total_size(size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX / 2)
        ca_out_of_memory();
    return total ? total : 1;
}

void *ca_calloc(size_t count, size_t size)
{
    return ca_allocated(calloc(1, total_size(count, size)));
}

/* A fault for each small page of a rank's tables would take a quarter of a run's time. */
static void ask_for_huge_pages(char *memory, size_t size)
{
    size_t before = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    madvise(memory - before, before + size, MADV_HUGEPAGE);
}

void *ca_realloc(void *old, size_t count, size_t size)
{
    size_t total = total_size(count, size);
    void *memory = ca_allocated(realloc(old, total));
    if (total >= HUGE_SIZE)
        ask_for_huge_pages(memory, malloc_usable_size(memory));
    return memory;
}

void ca_prepare_heap(void)
{
    enum { MAPPED_SIZE = 8 << 20, KEPT_SIZE = 24 << 20, PIECE_SIZE = 7 << 20 };
    /* One rank's memory serves the next, in place of fresh pages from the kernel. */
    mallopt(M_MMAP_THRESHOLD, MAPPED_SIZE);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_SIZE);
    mallopt(M_TOP_PAD, 1 << 20);
    /* These stay in the heap, untouched, so that small allocations too get huge pages. */
    void *pieces[KEPT_SIZE / PIECE_SIZE];
    for (size_t i = 0; i < CA_COUNT(pieces); i++)
        if ((pieces[i] = malloc(PIECE_SIZE)))
            ask_for_huge_pages(pieces[i], PIECE_SIZE);
    for (size_t i = 0; i < CA_COUNT(pieces); i++)
        free(pieces[i]);
}

static void *relink(struct ca_block *block)
{
    *block->link = block;
    if (block->next)
        block->next->link = &block->next;
    return block + 1;
}

static void free_block(struct ca_block *block)
{
    if (block->is_paged)
        ca_paged_free(block);
    else
        free(block);
}

/* Moves a large block to more room, or makes an unlinked one if `old` is NULL. */
static struct ca_block *realloc_block(struct ca_block *old, size_t old_size, size_t size)
{
    struct ca_block *paged = ca_paged_alloc(sizeof *paged + size);
    if (old && !old->is_paged && !paged)
        return ca_realloc(old, 1, sizeof *old + size);
    struct ca_block *block = paged ? paged : ca_realloc(NULL, 1, sizeof *block + size);
    if (old) {
        memcpy(block, old, sizeof *old + old_size);
        free_block(old);
    }
    block->is_paged = paged != NULL;
    return block;
}

static void *alloc_large(struct ca_arena *arena, size_t size)
{
    struct ca_block *block = realloc_block(NULL, 0, size);
    block->next = arena->large;
    block->link = &arena->large;
    return relink(block);
}

/* A block for small allocations to share, with room for `needed` bytes at least. */
static void add_block(struct ca_arena *arena, size_t needed)
{
    struct ca_block *block = arena->spare;
    size_t size = block ? block->size : arena->blocks ? 2 * (size_t)arena->blocks->size : 0;
    size = CA_MIN(CA_MAX(size, SMALLEST_BLOCK), LARGEST_BLOCK);
    while (size < sizeof *block + needed)
        size *= 2;
    if (block)
        arena->spare = block->next;
    if (!block || block->size < size) {
        free(block);
        block = ca_realloc(NULL, 1, size);
    }
    *block = (struct ca_block){arena->blocks, .size = (uint32_t)size};
    arena->blocks = block;
    arena->next = (char *)(block + 1);
    arena->end = (char *)block + size;
}

void *ca_alloc_raw(struct ca_arena *arena, size_t count, size_t size)
{
    size_t total = total_size(count, size);
    if (total > LARGE_SIZE)
        return alloc_large(arena, total);
    total = (total + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->next || total > (size_t)(arena->end - arena->next))
        add_block(arena, total);
    arena->next += total;
    return arena->next - total;
}

void *ca_alloc(struct ca_arena *arena, size_t count, size_t size)
{
    return memset(ca_alloc_raw(arena, count, size), 0, count * size);
}

void *ca_copy(struct ca_arena *arena, const void *data, size_t size)
{
    void *copy = ca_alloc_raw(arena, 1, size);
    return size ? memcpy(copy, data, size) : copy;
}

void *ca_grow(struct ca_arena *arena, void *items, size_t *capacity, size_t needed, size_t size)
{
    if (items && needed <= *capacity)
        return items;
    size_t old_size = items ? *capacity * size : 0;
    *capacity = CA_MAX(needed, CA_MAX(*capacity * 2, 8));
    size_t new_size = total_size(*capacity, size);
    if (old_size > LARGE_SIZE)
        return relink(realloc_block((struct ca_block *)items - 1, old_size, new_size));
    void *grown = ca_alloc_raw(arena, 1, new_size);
    return old_size ? memcpy(grown, items, old_size) : grown;
}

void ca_arena_defer(struct ca_arena *arena, void (*release)(void *), void *object)
{
    struct ca_cleanup *cleanup = ca_alloc_raw(arena, 1, sizeof *cleanup);
    *cleanup = (struct ca_cleanup){arena->cleanups, release, object};
    arena->cleanups = cleanup;
}

static void free_child(void *arena)
{
    ca_arena_free(arena);
}

struct ca_arena *ca_child_arena(struct ca_arena *parent)
{
    struct ca_arena *child = CA_NEW(parent, struct ca_arena, 1);
    ca_arena_defer(parent, free_child, child);
    return child;
}

void ca_release(void *memory, size_t size)
{
    if (size <= LARGE_SIZE)
        return;
    struct ca_block *block = (struct ca_block *)memory - 1;
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    free_block(block);
}

static void free_blocks(struct ca_block *block)
{
    while (block) {
        struct ca_block *next = block->next;
        free_block(block);
        block = next;
    }
}

void ca_arena_reset(struct ca_arena *arena)
{
    for (struct ca_cleanup *cleanup = arena->cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->object);
    free_blocks(arena->large);
    while (arena->blocks) {
        struct ca_block *block = arena->blocks;
        arena->blocks = block->next;
        block->next = arena->spare;
        arena->spare = block;
    }
    *arena = (struct ca_arena){.spare = arena->spare};
}

void ca_arena_free(struct ca_arena *arena)
{
    ca_arena_reset(arena);
    free_blocks(arena->spare);
    arena->spare = NULL;
}
