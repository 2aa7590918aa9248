/* The last close of a removed file is what frees its blocks, and on some disks that takes longer
 * than all else that smm does with a small request. Nothing depends on it, so it can be left to
 * another thread. */
#pragma once

/* Takes the descriptor, which must be on a local file system. */
void shredder_close(int *fd);
