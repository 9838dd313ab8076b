/* A ledger syncs each entry that it imports. The twin commits them all at once. */
#include "common.h"

int main(int argc, char **argv)
{
    if (mode_is(argc, argv, "prepare"))
        return 0;
    bool sync_each = mode_is(argc, argv, "slow");
    static char record[4 * KIB];
    int fd = create("ledger.log", O_APPEND);
    for (int entry = 0; entry < 1500; entry++) {
        compute_ms(0.1);
        put(fd, record, sizeof record);
        if (sync_each)
            check(fdatasync(fd) == 0, "fdatasync");
    }
    check(fdatasync(fd) == 0 && close(fd) == 0, "ledger.log");
    return 0;
}
