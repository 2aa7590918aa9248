libsmm_a_SOURCES += %D%/board.h %D%/facts.h
libsmm_a_SOURCES += %D%/metrics.h
