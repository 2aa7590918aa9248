libsmm_a_SOURCES += %D%/arrivals.h
