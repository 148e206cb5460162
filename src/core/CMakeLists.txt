hone_component(core PUBLIC hone_support)
