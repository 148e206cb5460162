hone_component(worker PUBLIC hone_measure PRIVATE cereal::cereal)
