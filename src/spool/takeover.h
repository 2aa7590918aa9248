/* Carrying on in a folder that the Java SMM served; doc/spool.md gives the steps.
 *
 * Its work files wait in request/.takeover/NAME/, under their numbers, until the request NAME has a
 * job or a person has been given them. */
#pragma once

#include "spool/intake.h"

#define TAKEOVER_FOLDER ".takeover"

/* Moves what the Java left, if anything, out of smm's way. Call with the lock, before anything else
 * is written. The error's code is EWOULDBLOCK if the Java is seen to be at work. */
bool takeover_begin(Folder *folder, int lock, GError **error) MUST_CHECK;

/* Settles the work files that have no request to wait for, and sets `spool->taking_over`. */
bool takeover_recover(Spool *spool, GError **error) MUST_CHECK;

/* Moves a new job past what the Java sent of `request`, whose bytes are in `copy`. */
bool takeover_place_job(Spool *spool, Job *job, const Request *request, int copy,
                        const ReadOptions *options, GError **error) MUST_CHECK;

/* Drops the work files of a job that is now durable. */
bool takeover_finish_job(Spool *spool, const Job *job, GError **error) MUST_CHECK;
