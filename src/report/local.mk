libsmm_a_SOURCES += %D%/board.h %D%/facts.h
