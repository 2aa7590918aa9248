libsmm_a_SOURCES += %D%/format.h
