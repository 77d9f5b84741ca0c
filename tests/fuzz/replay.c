/* Runs a fuzz target once on each file that is named, without libFuzzer. */
#include "fuzz/fuzz.h"

#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        int64_t size = ca_file_size(argv[i]);
        int fd = open(argv[i], O_RDONLY);
        REQUIRE(size >= 0 && fd >= 0);
        uint8_t *data = ca_realloc(NULL, (size_t)size, 1);
        REQUIRE(ca_read_at(fd, data, (size_t)size, 0));
        LLVMFuzzerTestOneInput(data, (size_t)size);
        free(data);
        close(fd);
    }
    printf("%s: %d inputs\n", ca_base_name(argv[0]), argc - 1);
    return 0;
}
