group_element_sources = files(
  'bin.c',
  'bin-props.c',
  'cipher.c',
  'corosync.c',
  'decrypt.c',
  'encrypt.c',
  'epochs.c',
  'in-process.c',
  'member.c',
  'run.c',
  'seat.c',
)
