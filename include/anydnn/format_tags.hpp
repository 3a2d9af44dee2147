/// The names in memory::format_tag. The header has only macros, so C includes it too.
///
/// Letters give the dimensions from outermost to innermost, `a` being the first logical one. A capital marks a
/// dimension that is cut into blocks, and the blocks follow: aBcd16b keeps 16 channels innermost.
#pragma once

// clang-format off
#define ANYDNN_FORMAT_TAGS(X) \
  X(a) X(ab) X(ba) X(abc) X(acb) X(bac) X(bca) X(cab) X(cba) \
  X(abcd) X(abdc) X(acbd) X(acdb) X(adbc) X(adcb) X(bacd) X(bcda) X(cdab) X(cdba) X(dabc) X(dcab) \
  X(badc) X(bcad) X(bdac) X(bdca) X(cabd) X(cadb) X(cbad) X(cbda) X(dacb) X(dbac) X(dbca) X(dcba) X(abdfce) X(adefcb) \
  X(abcde) X(abced) X(abdec) X(acbde) X(acdeb) X(adecb) X(bacde) X(bcdea) X(cdeab) X(cdeba) X(decab) X(eabcd) \
  X(abcdef) X(abcdfe) X(abdefc) X(acbdef) X(defcab) X(abcdefg) X(abcdegf) X(abcdefgh) X(abcdefhg) \
  X(abcdefghi) X(abcdefgih) X(abcdefghij) X(abcdefghji) X(abcdefghijk) X(abcdefghikj) \
  X(abcdefghijkl) X(abcdefghijlk) \
  X(aBc4b) X(aBc8b) X(aBc16b) X(aBc32b) X(aBcd4b) X(aBcd8b) X(aBcd16b) X(aBcd32b) \
  X(aBcde4b) X(aBcde8b) X(aBcde16b) X(aBcde32b) \
  X(ABc16a16b) X(ABcd16a16b) X(ABcde16a16b) X(ABcd32a32b) X(ABcd8a8b) \
  X(ABc8b8a) X(ABcd8b8a) X(ABcde8b8a) X(ABc16b16a) X(ABcd16b16a) X(ABcde16b16a) X(ABcd4b16a4b) \
  X(Acdb8a) X(Acdb16a) X(Abcd16a) X(Abcde8a) X(Abcde16a) \
  X(aBCd16c16b) X(aBCde8c8b) X(aBCde16c16b) X(aBCde16b16c) X(aBCdef16c16b) X(Bcda4b) \
  X(AB16b16a) X(AB16b32a) X(AB16b48a) X(AB16b64a) X(AB8b8a) X(AB16b16a2b) X(AB16b32a2b) X(AB16b64a2b) X(AB16b16a4b) \
  X(AB16b32a4b) X(AB16b64a4b) X(AB4b16a4b) X(Acb8a) X(Acb16a) X(Acdeb8a) X(Acdeb16a) X(Acdb32a) X(Acdb48a) X(Acdb64a) \
  X(AcdB16a2b) X(AcdB16a4b) X(ABcd4b4a) X(ABcd2b8a4b) X(ABcd8b16a2b) X(ABcd16b32a) X(ABcd16b64a) X(ABc4b16a4b) \
  X(ABcde4b16a4b) X(BAcd16a16b) X(BAcd16b16a) X(Abcd8a) X(Abcdef16a) X(aBdec8b) X(aBdec16b) X(aBCde4c4b) \
  X(aBCde4c16b4c) X(aBCde2c8b4c) X(aBCde8c16b2c) X(aBCde8b8c) X(aBCdef8c8b) X(ABc32a32b) X(ABcde32a32b) X(ABcd32a16b) \
  X(AB16a16b) X(BA16a16b) X(BA16a32b) X(BA16a48b) X(BA16a64b) X(BA16a16b2a) X(BA16a32b2a) X(BA16a48b2a) X(BA16a64b2a) \
  X(BA16a16b4a) X(BA16a32b4a) X(BA16a48b4a) X(BA16a64b4a) X(aCB16b64c) X(aCB16b64c2b) X(aCB16b64c4b)

#define ANYDNN_FORMAT_TAG_ALIASES(X) \
  X(x, a) X(nc, ab) X(cn, ba) X(tn, ab) X(nt, ba) X(tnc, abc) X(ntc, bac) \
  X(ncw, abc) X(nwc, acb) X(nchw, abcd) X(nhwc, acdb) X(chwn, bcda) X(ncdhw, abcde) X(ndhwc, acdeb) \
  X(oi, ab) X(io, ba) X(oiw, abc) X(owi, acb) X(wio, cba) X(iwo, bca) \
  X(oihw, abcd) X(ohwi, acdb) X(hwio, cdba) X(ihwo, bcda) X(iohw, bacd) \
  X(oidhw, abcde) X(odhwi, acdeb) X(dhwio, cdeba) X(iodhw, bacde) X(idhwo, bcdea) \
  X(goiw, abcd) X(gowi, abdc) X(wigo, dcab) X(goihw, abcde) X(gohwi, abdec) X(hwigo, decab) X(giohw, acbde) \
  X(goidhw, abcdef) X(godhwi, abdefc) X(giodhw, acbdef) X(dhwigo, defcab) \
  X(nCw4c, aBc4b) X(nCw8c, aBc8b) X(nCw16c, aBc16b) X(nCw32c, aBc32b) \
  X(nChw4c, aBcd4b) X(nChw8c, aBcd8b) X(nChw16c, aBcd16b) X(nChw32c, aBcd32b) \
  X(nCdhw4c, aBcde4b) X(nCdhw8c, aBcde8b) X(nCdhw16c, aBcde16b) X(nCdhw32c, aBcde32b) \
  X(NCw16n16c, ABc16a16b) X(NChw16n16c, ABcd16a16b) X(NCdhw16n16c, ABcde16a16b) X(NChw32n32c, ABcd32a32b) \
  X(OIw8i8o, ABc8b8a) X(OIhw8i8o, ABcd8b8a) X(OIdhw8i8o, ABcde8b8a) X(OIhw8o8i, ABcd8a8b) \
  X(OIw16i16o, ABc16b16a) X(OIhw16i16o, ABcd16b16a) X(OIdhw16i16o, ABcde16b16a) X(OIhw16o16i, ABcd16a16b) \
  X(OIhw4i16o4i, ABcd4b16a4b) X(Ohwi8o, Acdb8a) X(Ohwi16o, Acdb16a) X(Oihw16o, Abcd16a) \
  X(Goihw8g, Abcde8a) X(Goihw16g, Abcde16a) X(gOIw16i16o, aBCd16c16b) X(gOIhw8i8o, aBCde8c8b) \
  X(gOIhw16i16o, aBCde16c16b) X(gOIhw16o16i, aBCde16b16c) X(gOIdhw16i16o, aBCdef16c16b) \
  X(CHWN4, Bcda4b) X(Chwn4c, Bcda4b) X(Ihwo4i, Bcda4b) \
  X(ldnc, abcd) X(ldigo, abcde) X(ldgoi, abdec) X(ldio, abcd) X(ldoi, abdc) X(ldgo, abcd) \
  X(OI16i16o, AB16b16a) X(OI16i32o, AB16b32a) X(OI16i48o, AB16b48a) X(OI16i64o, AB16b64a) X(OI8i8o, AB8b8a) \
  X(OI16i16o2i, AB16b16a2b) X(OI16i32o2i, AB16b32a2b) X(OI16i64o2i, AB16b64a2b) X(OI16i16o4i, AB16b16a4b) \
  X(OI16i32o4i, AB16b32a4b) X(OI16i64o4i, AB16b64a4b) X(OI4i16o4i, AB4b16a4b) X(Owi8o, Acb8a) X(Owi16o, Acb16a) \
  X(Odhwi8o, Acdeb8a) X(Odhwi16o, Acdeb16a) X(Ohwi32o, Acdb32a) X(Ohwi48o, Acdb48a) X(Ohwi64o, Acdb64a) \
  X(OhwI16o2i, AcdB16a2b) X(OhwI16o4i, AcdB16a4b) X(OIhw4i4o, ABcd4b4a) X(OIhw2i8o4i, ABcd2b8a4b) \
  X(OIhw8i16o2i, ABcd8b16a2b) X(OIhw16i32o, ABcd16b32a) X(OIhw16i64o, ABcd16b64a) X(OIw4i16o4i, ABc4b16a4b) \
  X(OIdhw4i16o4i, ABcde4b16a4b) X(OIw16o16i, ABc16a16b) X(OIdhw16o16i, ABcde16a16b) X(IOhw16o16i, BAcd16a16b) \
  X(IOhw16i16o, BAcd16b16a) X(Goiw8g, Abcd8a) X(Goiw16g, Abcd16a) X(Goidhw16g, Abcdef16a) X(gOhwi8o, aBdec8b) \
  X(gOhwi16o, aBdec16b) X(gOIhw4i4o, aBCde4c4b) X(gOIhw4i16o4i, aBCde4c16b4c) X(gOIhw2i8o4i, aBCde2c8b4c) \
  X(gOIhw8i16o2i, aBCde8c16b2c) X(gOIhw8o8i, aBCde8b8c) X(gOIdhw8i8o, aBCdef8c8b) X(NCw32n32c, ABc32a32b) \
  X(NCdhw32n32c, ABcde32a32b) X(NChw32n16c, ABcd32a16b) X(NC16n16c, AB16a16b)
// clang-format on
