/* What alerts remember of one connection: in memory and, for the next smm, in .smm/alerts. */
#pragma once

#include "alert/conditions.h"

typedef struct {
    Trail trail;
    bool raised;
    char *detail; /* as it was at the beginning; or NULL */

    /* A bit for each channel that has yet to hear of it. */
    unsigned beginning_owed;
    unsigned recovery_owed;
} Episode;

typedef struct {
    char *path;
    char *label;
    bool reachable; /* touching the folder is not likely to hang */
    char *on_disk;  /* NULL until the file has been read */
    Episode episodes[CONDITION_COUNT];
} Dossier;

Dossier *dossier_new(const char *path);
void dossier_free(Dossier *dossier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dossier, dossier_free)

/* Judges each condition, and owes what has changed to the channels with a bit in `audience`. */
void dossier_update(Dossier *dossier, const Facts *facts, const AlertSettings *settings,
                    unsigned audience);

/* For one that is no longer on the board. A place that could not be searched leaves it when it can
 * be again, which is its recovery. */
void dossier_miss(Dossier *dossier, unsigned audience);

/* These channels have heard everything. */
void dossier_settle(Dossier *dossier, unsigned heard);

/* Touches the disk only if there is a change. If that fails, the next call tries again. */
void dossier_save(Dossier *dossier);
