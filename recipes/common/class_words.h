/* The classes of kernels, as a sentence or a legend calls them. */
#ifndef RECIPES_COMMON_CLASS_WORDS_H
#define RECIPES_COMMON_CLASS_WORDS_H

#include <clusteran/model.h>

static inline const char *class_words(size_t class)
{
    static const char *const words[] = {
        CA_WORDS("matmul"),        CA_WORDS("attention"),   CA_WORDS("convolution"),
        CA_WORDS("normalisation"), CA_WORDS("elementwise"), CA_WORDS("reduction"),
        CA_WORDS("embedding"),     CA_WORDS("optimizer"),   CA_WORDS("layout"),
        CA_WORDS("routing"),       CA_WORDS("graph"),       CA_WORDS("other"),
        CA_WORDS("communication"), CA_WORDS("copy")};
    _Static_assert(CA_COUNT(words) == CA_KERNEL_CLASSES, "one for each of ca_kernel_class_labels");
    return ca_translate(words[class]);
}

#endif
