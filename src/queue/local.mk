libsmm_a_SOURCES += %D%/connection.h
