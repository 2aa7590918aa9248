<?xml version="1.0" encoding="UTF-8"?>
<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope">
  <s:Body>
    <Notice xmlns="urn:example:notice:1" id="MOEWE-7">
      <Ship id="09900002">Möwe</Ship>
      <From>CHBSL</From>
      <To>BEANR</To>
      <Departure>2026-03-02T09:00:00</Departure>
      <Cargo kilograms="1400000">Malting barley</Cargo>
    </Notice>
  </s:Body>
</s:Envelope>
