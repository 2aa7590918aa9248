libsmm_a_SOURCES += %D%/board.h %D%/facts.h
libsmm_a_SOURCES += %D%/metrics.c %D%/metrics.h
libsmm_a_SOURCES += %D%/blame.h %D%/causes.h %D%/period.h %D%/throughput.h %D%/trace.h
