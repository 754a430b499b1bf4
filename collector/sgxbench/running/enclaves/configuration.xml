<!-- What sgx_sign reads. layout.py fills in the braces, and leaves out the comments. -->
<EnclaveConfiguration>
  <ProdID>0x0</ProdID>
  <ISVSVN>0x0</ISVSVN>
  <HeapMinSize>{first:#x}</HeapMinSize>
  <HeapInitSize>{first:#x}</HeapInitSize>
  <HeapMaxSize>{heap_bytes:#x}</HeapMaxSize>
  <StackMinSize>{stack:#x}</StackMinSize>
  <StackMaxSize>{stack:#x}</StackMaxSize>
  <TCSNum>{threads:#x}</TCSNum>
  <TCSMaxNum>{threads:#x}</TCSMaxNum>
  <TCSMinPool>{threads:#x}</TCSMinPool>
  <!-- A thread gives its place back when it leaves. -->
  <TCSPolicy>0x1</TCSPolicy>
  <DisableDebug>{closed:#x}</DisableDebug>
  <MiscSelect>{growing:#x}</MiscSelect>
  <!-- With bit 0 clear, a host without EDMM would get a static heap in silence. -->
  <MiscMask>0xffffffff</MiscMask>
</EnclaveConfiguration>
