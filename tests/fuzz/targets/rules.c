/* The user's kernel rules and advisor rules. A refusal names the file. */
#include "advisor/rules.h"
#include "fuzz/fuzz.h"

void fuzz(struct ca_arena *arena, const char *path, struct ca_text input)
{
    struct ca_error err;
    struct ca_kernel_rules kernels;
    if (ca_load_kernel_rules(arena, path, &kernels, &err))
        ca_classify_kernel(&kernels, "ncclDevKernel_AllReduce(int)", "ncclDevKernel_AllReduce",
                           CA_COMPUTE);
    else
        REQUIRE(ca_contains(err.text, path));
    if (!memchr(input.ptr, '{', input.len))
        return; /* spares compiling the built-in rules */
    struct adv_rules advice = {input.len % 2 ? "en" : "cn"};
    REQUIRE(adv_load_rules(arena, &advice, path, &err) || ca_contains(err.text, path));
}
