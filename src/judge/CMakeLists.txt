hone_component(judge PUBLIC hone_device PRIVATE Boost::headers)
