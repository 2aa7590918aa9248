/* The practice registry's side of HL7: it remembers the doses that it is told of, and answers
 * queries from them. */
#pragma once

#include "util/text.h"

typedef struct PracticeRecords PracticeRecords;

PracticeRecords *practice_records_new(void);
void practice_records_free(PracticeRecords *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PracticeRecords, practice_records_free)

/* An ACK for a VXU: AA, or AE if the patient has no identifier or birth date. An RSP for a QBP,
 * with the history of the patient whose identifier is in QPD-3. AR for anything else. */
GString *practice_records_answer(PracticeRecords *records, Span message);
