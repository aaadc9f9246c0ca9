#error "this is the parent's header, though restride has one with the same path"
