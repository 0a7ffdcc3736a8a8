treadle_library(passes USES analysis library RECURSE)
