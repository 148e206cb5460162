hone_component(model PUBLIC hone_support)
