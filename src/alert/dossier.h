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

    /* Those of the bits above for which a letter is on its way. Not saved. */
    unsigned beginning_posted;
    unsigned recovery_posted;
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

/* A letter with all that is owed to this channel has set out. */
void dossier_post(Dossier *dossier, unsigned channel);

/* That letter has arrived, or failed. What has happened since it set out stays owed. */
void dossier_settle(Dossier *dossier, unsigned channel, bool arrived);

/* Touches the disk only if there is a change. If that fails, the next call tries again. */
void dossier_save(Dossier *dossier);
