hone_component(search PUBLIC hone_ledger)
