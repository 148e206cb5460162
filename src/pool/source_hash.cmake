# Writes a hash of the contents of FILES to OUTPUT, as a string literal.
set(hash "")
foreach(file IN LISTS FILES)
  file(SHA256 ${file} part)
  string(SHA256 hash "${hash}${part}")
endforeach()
string(SUBSTRING ${hash} 0 8 hash)
file(WRITE ${OUTPUT} "\"${hash}\"\n")
