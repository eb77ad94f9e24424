-- SPDX-License-Identifier: LGPL-2.1-or-later
-- Shows flowsig proofs in Wireshark and tshark. It checks no signature.
--
-- To try it:   wireshark -X lua_script:flowsig.lua capture.pcap
-- To keep it:  copy it to the folder that Help > About > Folders calls
--              "Personal Lua Plugins", such as ~/.local/lib/wireshark/plugins.
--
-- It uses no bit operators, as Lua 5.2 and 5.4 have none in common.

local flowsig = Proto("flowsig", "flowsig proof")

local MAGIC = "\241\005\081\156"
local TRAILER_END_SIZE = 6
local TREE_HEADER_SIZE = 41
local MIN_LINKED_SIZE = 18
local ONE_TIME_SIGNATURE_SIZE = 1088
local PIECE_SIZE = 41
local MAX_BLOCK_SIZE = 1024
local TREE, STAR, SAIDA, ONE_TIME_CHAIN = 1, 2, 3, 8
local RTCP_FORM = 7
local DEGREE, MUTABLE_IDS = 0x81, 0x82

local modes = {
  "Tree", "Star", "SAIDA", "EMSS", "Augmented chain", "Piggybacking", "Hash chain",
  "One-time chain",
}
local forms = {
  [0] = "Detached",
  "One-byte elements, in the packet's own extension",
  "One-byte elements, in a new extension",
  "Two-byte elements, in the packet's own extension",
  "Two-byte elements, in a new extension",
  "Trailer",
  "Trailer, after RTP padding",
  "RTCP APP packet",
}
local field_types = { [DEGREE] = "Degree", [MUTABLE_IDS] = "Mutable extensions" }

local f = {}
local function define(name, kind, ...)
  f[name] = ProtoField[kind]("flowsig." .. name, ...)
end
define("extension_id", "uint8", "Extension id")
define("size", "uint32", "Proof size")
define("overhead", "uint32", "Bytes added to the packet")
define("version", "uint8", "Version", base.DEC, nil, 0xf0)
define("mode", "uint8", "Mode", base.DEC, modes, 0x0f)
define("flags", "uint8", "Flags", base.HEX)
define("flags.fields", "bool", "Fields follow", 8, nil, 0x80)
define("flags.long_hashes", "bool", "Hashes are 32 bytes", 8, nil, 0x40)
define("flags.pieces", "bool", "Certificate pieces follow", 8, nil, 0x20)
define("flags.carrier", "bool", "Carrier without media", 8, nil, 0x10)
define("flags.repeats", "bool", "Shares are repeated, not coded", 8, nil, 0x08)
define("key_hint", "uint32", "Key hint", base.HEX)
define("instance", "uint32", "Instance", base.HEX)
define("counter", "uint32", "Block counter")
define("form", "uint8", "Form", base.DEC, forms)
define("count", "uint16", "Packets in the block")
define("index", "uint16", "Index in the block")
define("time", "absolute_time", "Signed time", base.UTC)
define("nonce", "bytes", "Nonce")
define("preview", "bytes", "Preview")
define("field", "uint8", "Field", base.HEX, field_types)
define("field.value", "bytes", "Value")
define("degree", "uint16", "Degree")
define("mutable_id", "uint8", "Mutable extension id")
define("pieces", "uint8", "Certificate pieces")
define("piece", "bytes", "Piece")
define("piece.first", "bool", "First", 8, nil, 0x80)
define("piece.last", "bool", "Last", 8, nil, 0x40)
define("piece.size", "uint8", "Bytes in use", base.DEC, nil, 0x3f)
define("piece.next", "bytes", "Id of the next piece")
define("piece.data", "bytes", "Data")
define("hash", "bytes", "Path hash")
define("hash.level", "uint8", "Level")
define("hash.position", "uint16", "Position")
define("signature", "bytes", "Signature")
define("link.hashes", "uint8", "Carried hashes")
define("link.hash", "bytes", "Hash")
define("share", "bytes", "Share of a signed record")
define("share.back", "uint8", "Blocks back")
define("share.counter", "uint32", "Block of the record")
define("share.needed", "uint8", "Shares needed")
define("share.number", "uint8", "Share number")
define("one_time_signature", "bytes", "One-time signature")
flowsig.fields = f

local malformed = ProtoExpert.new("flowsig.malformed", "Malformed proof",
  expert.group.MALFORMED, expert.severity.ERROR)
flowsig.experts = { malformed }

flowsig.prefs.extension_id = Pref.uint("Extension id", 14,
  "Proofs are found under any id. Under this one, so are those whose first " ..
  "bytes are damaged.")

local function bits(value, shift, width)
  return math.floor(value / 2 ^ shift) % math.floor(2 ^ width)
end

local function read(data, offset, size)
  local value = 0
  for i = offset + 1, offset + size do
    value = value * 256 + data:byte(i)
  end
  return value
end

-- Ends the dissection unless the rule holds.
local function demand(holds, problem)
  if not holds then
    error({ problem = problem })
  end
end

-- Returns a function that takes the next bytes off a range, and one that says
-- how many are left.
local function reader(range)
  local offset = 0
  return function(size, what)
    demand(size <= range:len() - offset, "the proof is cut short in " .. what)
    offset = offset + size
    return range:range(offset - size, size)
  end, function()
    return range:len() - offset
  end
end

local function is_linked(mode)
  return mode >= SAIDA and mode <= ONE_TIME_CHAIN
end

local function are_flags_known(mode, flags)
  if is_linked(mode) then
    return bits(flags, 7, 1) == 0 and bits(flags, 0, 3) == 0
  end
  return bits(flags, 0, 5) == 0
end

local function dissect_header(take, tree)
  local start = take(1, "its version")
  tree:add(f.version, start)
  demand(bits(start:uint(), 4, 4) == 1, "only version 1 is known")
  tree:add(f.mode, start)
  local header = { mode = bits(start:uint(), 0, 4) }
  demand(modes[header.mode], "the mode is unknown")
  header.degree = header.mode == STAR and MAX_BLOCK_SIZE or 2

  local flags = take(1, "its flags")
  local item = tree:add(f.flags, flags)
  for _, name in ipairs(is_linked(header.mode) and
    { "long_hashes", "pieces", "carrier", "repeats" } or
    { "fields", "long_hashes", "pieces" }) do
    item:add(f["flags." .. name], flags)
  end
  demand(are_flags_known(header.mode, flags:uint()), "a flag is unknown")
  header.has_fields = bits(flags:uint(), 7, 1) == 1
  header.hash_size = bits(flags:uint(), 6, 1) == 1 and 32 or 16
  header.has_pieces = bits(flags:uint(), 5, 1) == 1
  header.is_carrier = bits(flags:uint(), 4, 1) == 1
  header.must_have_share = bits(flags:uint(), 3, 2) ~= 0

  tree:add(f.key_hint, take(4, "its key hint"))
  tree:add(f.instance, take(4, "its instance"))
  local counter = take(4, "its counter")
  tree:add(f.counter, counter)
  header.counter = counter:uint()

  local place = take(3, "its place")
  header.form = bits(place:uint(), 20, 4)
  header.count = bits(place:uint(), 10, 10) + 1
  header.index = bits(place:uint(), 0, 10)
  tree:add(f.form, place, header.form)
  tree:add(f.index, place, header.index)
  if is_linked(header.mode) then
    demand(header.count == 1, "a linked proof's count bits must be 0")
    demand(header.form ~= RTCP_FORM, "RTCP is never linked")
    tree:append_text(string.format(", block %d, %s", header.counter,
      header.is_carrier and "carrier" or "index " .. place:uint() % MAX_BLOCK_SIZE))
    return header
  end
  tree:add(f.count, place, header.count)
  demand(header.index < header.count, "the index is not below the count")
  tree:append_text(string.format(", block %d, index %d of %d", header.counter,
    header.index, header.count))

  local time = take(6, "its time")
  local ms = read(time:bytes():raw(), 0, 6)
  tree:add(f.time, time, NSTime.new(math.floor(ms / 1000), ms % 1000 * 1000000))
  tree:add(f.nonce, take(16, "its nonce"))
  tree:add(f.preview, take(2, "its preview"))
  return header
end

local function dissect_field(kind, value, header, tree)
  local size = value and value:len() or 0
  if kind == DEGREE then
    demand(header.mode == TREE and size == 2,
      "a degree takes 2 bytes, and only a tree has one")
    tree:add(f.degree, value)
    header.degree = value:uint()
    demand(header.degree >= 3 and header.degree <= MAX_BLOCK_SIZE,
      "the degree is not 3 to 1,024")
  elseif kind == MUTABLE_IDS then
    demand(size >= 1 and size <= 16, "there must be 1 to 16 mutable ids")
    local last = 0
    for i = 0, size - 1 do
      local id = value:range(i, 1)
      tree:add(f.mutable_id, id)
      demand(id:uint() > last, "the mutable ids do not increase from 1")
      last = id:uint()
    end
  else
    if value then
      tree:add(f["field.value"], value)
    end
    demand(kind < 0x80, "a field that must be understood is unknown")
  end
end

local function dissect_fields(take, header, tree)
  local left, last = take(1, "its fields"):uint(), -1
  repeat
    demand(left >= 2, "the fields do not fill their length")
    local kind, size = take(1, "its fields"), take(1, "its fields"):uint()
    local item = tree:add(f.field, kind)
    left = left - 2 - size
    demand(left >= 0, "a field overruns the fields")
    demand(kind:uint() > last, "the types of the fields do not increase")
    last = kind:uint()
    dissect_field(last, size > 0 and take(size, "its fields") or nil, header, item)
  until left == 0
end

local function dissect_pieces(take, tree)
  local count = take(1, "its pieces")
  local list = tree:add(f.pieces, count)
  demand(count:uint() > 0, "the number of pieces is 0")
  for _ = 1, count:uint() do
    local piece = take(PIECE_SIZE, "its pieces")
    local item = list:add(f.piece, piece)
    for _, name in ipairs({ "first", "last", "size" }) do
      item:add(f["piece." .. name], piece:range(0, 1))
    end
    item:add(f["piece.next"], piece:range(1, 8))
    item:add(f["piece.data"], piece:range(9))
  end
end

local function dissect_path(take, header, tree)
  local level, width, own = 0, header.count, header.index
  while width > 1 do
    local first = own - own % header.degree
    for position = first, math.min(first + header.degree, width) - 1 do
      if position ~= own then
        local hash = take(header.hash_size, "its path")
        local item = tree:add(f.hash, hash)
        item:append_text(string.format(" (level %d)", level))
        item:add(f["hash.level"], hash, level):set_generated()
        item:add(f["hash.position"], hash, position):set_generated()
      end
    end
    level = level + 1
    width = math.ceil(width / header.degree)
    own = math.floor(own / header.degree)
  end
end

-- `size` counts the share's three leading bytes too.
local function dissect_share(take, size, header, tree)
  demand(size > 3, "the proof is cut short in its share")
  local back, needed = take(1, "its share"), take(1, "its share")
  local number, data = take(1, "its share"), take(size - 3, "its share")
  local item = tree:add(f.share, data)
  item:add(f["share.back"], back)
  demand(back:uint() <= header.counter, "the share is of a block before block 0")
  item:add(f["share.counter"], back, header.counter - back:uint()):set_generated()
  item:add(f["share.needed"], needed)
  item:add(f["share.number"], number)
  demand(needed:uint() > 0, "the number of shares needed is 0")
  demand(number:uint() < 255, "the share's number is 255")
  demand(needed:uint() * data:len() <= 65535,
    "the record would have more than 65,535 bytes")
end

local function dissect_link(take, left, header, tree)
  local count = take(1, "its hashes")
  local list = tree:add(f["link.hashes"], count)
  for _ = 1, count:uint() do
    list:add(f["link.hash"], take(header.hash_size, "its hashes"))
  end
  local reserved = header.mode == ONE_TIME_CHAIN and ONE_TIME_SIGNATURE_SIZE or 0
  if left() > reserved or header.must_have_share then
    dissect_share(take, left() - reserved, header, tree)
  end
  if reserved > 0 then
    tree:add(f.one_time_signature, take(reserved, "its one-time signature"))
  end
end

-- `allowed` is the set of forms that fit the way that the proof came.
local function dissect_proof(range, allowed, has_payload, tree)
  local take, left = reader(range)
  tree:add(f.size, range, range:len()):set_generated()
  local header = dissect_header(take, tree)
  demand(allowed[header.form], "the form does not match how the proof travels")
  demand(not (header.is_carrier and has_payload), "a carrier must have no payload")
  if header.has_fields then
    dissect_fields(take, header, tree)
  end
  if header.has_pieces then
    dissect_pieces(take, tree)
  end
  if is_linked(header.mode) then
    dissect_link(take, left, header, tree)
  else
    dissect_path(take, header, tree)
    tree:add(f.signature, take(math.max(left(), 1), "its signature"))
  end
  return header.form
end

-- The size of an RTP header with its extension, and where that starts.
local function measure_rtp(data)
  local size = 12 + 4 * bits(data:byte(1), 0, 4)
  if bits(data:byte(1), 4, 1) == 0 or #data < size + 4 then
    return size + 4 * bits(data:byte(1), 4, 1)
  end
  return size + 4 + 4 * read(data, size + 2, 2), size
end

-- The elements in order, and whether the walk reached the end.
local function walk(data, offset, limit, one_byte)
  local elements = {}
  while offset < limit do
    local byte = data:byte(offset + 1)
    if byte == 0 then
      offset = offset + 1
    else
      local id = one_byte and bits(byte, 4, 4) or byte
      local size = one_byte and bits(byte, 0, 4) + 1 or data:byte(offset + 2) or 0
      local value = offset + (one_byte and 1 or 2)
      if value + size > limit or (one_byte and (id == 0 or id == 15)) then
        return elements, false
      end
      elements[#elements + 1] = { id = id, start = offset, finish = value + size,
        value = data:sub(value + 1, value + size) }
      offset = value + size
    end
  end
  return elements, true
end

local function is_long_enough(joined)
  local first = joined:byte(1) or 0
  local linked = bits(first, 4, 4) == 1 and is_linked(bits(first, 0, 4))
  return #joined >= (linked and MIN_LINKED_SIZE or TREE_HEADER_SIZE)
end

local function starts_like_proof(joined)
  local mode, form = bits(joined:byte(1), 0, 4), bits(joined:byte(15), 4, 4)
  return bits(joined:byte(1), 4, 4) == 1 and modes[mode] and
    are_flags_known(mode, joined:byte(2)) and form >= 1 and form <= 4
end

-- A proof comes last, so the search is from the end. Returns the number of its
-- first element, and the values of all elements with that id.
local function find_elements(elements)
  local values, firsts = {}, {}
  for i, element in ipairs(elements) do
    firsts[element.id] = firsts[element.id] or i
    values[element.id] = values[element.id] or {}
    table.insert(values[element.id], element.value)
  end
  for i = #elements, 1, -1 do
    local id = elements[i].id
    local joined = firsts[id] == i and table.concat(values[id]) or ""
    if is_long_enough(joined) and
      (id == flowsig.prefs.extension_id or starts_like_proof(joined)) then
      return i, joined
    end
  end
end

local function find_in_extension(range, data, extension, limit)
  local profile = read(data, extension, 2)
  local one_byte = profile == 0xbede
  if not one_byte and bits(profile, 4, 12) ~= 0x100 then
    return
  end
  local elements, complete = walk(data, extension + 4, limit, one_byte)
  local first, joined = find_elements(elements)
  if not first then
    return
  end

  local start, id = elements[first].start, elements[first].id
  return range:range(start, limit - start), function(tree)
    local own_form = one_byte and 1 or 3
    local could_be_new = start == extension + 4 and (one_byte or profile == 0x1000)
    tree:add(f.extension_id, range:range(start, 1), id)
    local proof = ByteArray.new(joined, true):tvb("flowsig proof"):range()
    local form = dissect_proof(proof,
      { [own_form] = true, [own_form + 1] = could_be_new }, #data > limit, tree)

    -- A relay may have dropped the padding that ended the original's extension.
    local dropped = -start % 4
    demand(dropped == 0 or (first > 1 and elements[first - 1].finish == start),
      "the first element follows padding, but does not start on a word")
    for i = first, #elements do
      local element, following = elements[i], elements[i + 1]
      demand(element.id == id, "another element follows the proof's first")
      demand(#element.value > 0, "an element is empty")
      demand(not following or following.id ~= id or
        (following.start == element.finish and
          #element.value == (one_byte and 16 or 255)),
        "the elements are not full and adjacent")
    end
    demand(complete and limit - elements[#elements].finish < 4,
      "more than 0 to 3 zero bytes follow the last element")
    return limit - start - dropped + (form == own_form and 0 or 4)
  end
end

-- Returns the size of the APP packet that must end the compound packet.
local function check_app_packet(data, proof_size)
  local fill = -(proof_size + TRAILER_END_SIZE) % 4
  local size = 12 + fill + proof_size + TRAILER_END_SIZE
  local words = math.floor(size / 4) - 1
  local prefix = string.char(0x80, 0xcc, bits(words, 8, 8), bits(words, 0, 8)) ..
    data:sub(5, 8) .. "FSIG" .. string.rep("\0", fill)
  demand(#data >= 8 + size and data:sub(-size, #prefix - size - 1) == prefix,
    "the APP packet is not as a signer writes it")
  return size
end

-- `header_size` is 0 for RTCP.
local function find_in_trailer(range, data, header_size)
  local room = #data - header_size - TRAILER_END_SIZE
  local size = room >= 0 and read(data, #data - TRAILER_END_SIZE, 2) or 0
  local fits = size > 0 and size <= room
  local start = #data - (fits and size + TRAILER_END_SIZE or #MAGIC)

  return range:range(start), function(tree)
    demand(fits, "the trailer's length does not fit the packet")
    if header_size == 0 then
      dissect_proof(range:range(start, size), { [RTCP_FORM] = true }, false, tree)
      return check_app_packet(data, size)
    end
    dissect_proof(range:range(start, size), { [5] = true, [6] = true },
      start > header_size, tree)
    demand(bits(data:byte(1), 5, 1) == 0, "the P bit is set beside a trailer")
    return size + TRAILER_END_SIZE
  end
end

-- Returns the bytes that carry a proof, and a function that dissects them and
-- returns the overhead; or nothing.
local function find_proof(range)
  if range:len() < 4 or bits(range:range(0, 1):uint(), 6, 2) ~= 2 then
    return
  end
  local data = range:bytes():raw()
  local header_size, extension = 0, nil
  if data:byte(2) < 192 or data:byte(2) > 223 then
    header_size, extension = measure_rtp(data)
  end
  if #data >= header_size + #MAGIC and data:sub(-#MAGIC) == MAGIC then
    return find_in_trailer(range, data, header_size)
  elseif extension and #data >= header_size then
    return find_in_extension(range, data, extension, header_size)
  end
end

local function show_proof(range, root)
  local carrier, dissect = find_proof(range)
  if not carrier then
    return
  end
  local tree = root:add(flowsig, carrier)
  local ok, result = pcall(dissect, tree)
  if ok then
    tree:add(f.overhead, carrier, result):set_generated()
  elseif type(result) == "table" then
    tree:add_proto_expert_info(malformed, "Malformed proof: " .. result.problem)
  else
    error(result, 0)
  end
end

local udp_payload, rtp = Field.new("udp.payload"), Field.new("rtp")
local icmp, icmpv6 = Field.new("icmp"), Field.new("icmpv6")

-- Running after all other dissectors, it sees every port, whoever claimed it.
function flowsig.dissector(_, _, root)
  -- An ICMP error only quotes a packet.
  if icmp() or icmpv6() then
    return
  end
  local payloads = { udp_payload() }
  -- In a tunnel, the innermost datagram counts. Over TCP, Wireshark frames RTP.
  for _, packet in ipairs(#payloads > 0 and { payloads[#payloads] } or { rtp() }) do
    if packet.len > 0 then
      show_proof(packet.range, root)
    end
  end
end
register_postdissector(flowsig)

-- A proof also shows that a datagram on an unknown port is RTP or RTCP.
local rtp_dissector = Dissector.get("rtp")
flowsig:register_heuristic("udp", function(tvb, pinfo, root)
  if tvb:len() == 0 or not find_proof(tvb:range()) then
    return false
  end
  -- Wireshark has already shown any exception in the payload.
  pcall(rtp_dissector.call, rtp_dissector, tvb, pinfo, root)
  return true
end)
