executable('hog', 'appetites.c', 'hog.c', '../pager/raw.c', dependencies: native)
