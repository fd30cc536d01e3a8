#include "trace/trace-hw_skerry.h"
