#include "transform/leash.h"

#include "transform/sandbox.h"
#include "util/spare_blocks.h"

#include <malloc.h>
#include <pthread.h>

enum {
    MEGABYTE = 1024 * 1024,
    MOST_DEPTH = 3000,
    MOST_VARIABLES = 10 * MOST_DEPTH,
    MOST_STACK = 768 * 1024, /* well within what a thread has */
};

static _Thread_local Leash *current;

static size_t most_memory(size_t size)
{
    return 64 * (size_t)MEGABYTE + 200 * size;
}

/* libxml2 does not always survive an allocation that fails, so the run is told to stop instead. */
static void *charge(void *block)
{
    Leash *leash = current;
    if (!leash)
        return block;
    leash->memory_left -= (int64_t)malloc_usable_size(block);
    leash->out_of_memory |= leash->memory_left < 0;
    leash->too_deep |= (uintptr_t)__builtin_frame_address(0) < leash->lowest_frame;
    if (leash->out_of_memory || leash->too_deep) {
        leash->context->state = XSLT_STATE_STOPPED;
        leash->context->opLimit = leash->context->xpathCtxt->opLimit = 1;
    }
    return block;
}

static void *refund(void *block)
{
    if (current)
        current->memory_left += (int64_t)malloc_usable_size(block);
    return block;
}

static void *counted_malloc(size_t size)
{
    return charge(spare_malloc(size));
}

static void *counted_realloc(void *block, size_t size)
{
    return charge(realloc(refund(block), size));
}

static char *counted_strdup(const char *text)
{
    return charge(strdup(text));
}

static void counted_free(void *block)
{
    spare_free(refund(block));
}

/* These take blocks from the C library's own, so they can come in at any time. */
static void count_memory(void)
{
    xmlMemSetup(counted_free, counted_malloc, counted_realloc, counted_strdup);
}

void leash_put_on(Leash *leash, xsltTransformContext *context, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_memory);
    *leash = (Leash){.context = context,
                     .size = size,
                     .memory_left = (int64_t)most_memory(size),
                     .lowest_frame = (uintptr_t)__builtin_frame_address(0) - MOST_STACK};
    context->maxTemplateDepth = MOST_DEPTH;
    context->maxTemplateVars = MOST_VARIABLES;
    context->opLimit = context->xpathCtxt->opLimit = most_steps(size);
    current = leash;
}

void leash_take_off(void)
{
    current = NULL;
}

bool leash_check(const Leash *leash, const char *errors, GError **error)
{
    const xsltTransformContext *context = leash->context;
    if (leash->out_of_memory)
        return fail(error, "needs over %zu MB of memory, which is the limit for this message",
                    most_memory(leash->size) / MEGABYTE);
    if (leash->too_deep || strstr(errors, "potential infinite"))
        return fail(error,
                    "recurses past the limit of %d levels or %d KB of stack; look for a template "
                    "or function that calls itself without end",
                    MOST_DEPTH, MOST_STACK / 1024);
    return MAX(context->opCount, context->xpathCtxt->opCount) < most_steps(leash->size) ||
           fail(error, "takes over %lu steps, which is the limit for this message",
                most_steps(leash->size));
}
