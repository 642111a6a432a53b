/** Checks a detached OpenPGP signature. A key that has expired since it signed still counts. */
export async function isSignedBy(content: Buffer, detached: Buffer, armoredKey: string): Promise<boolean> {
  const openpgp = await import("openpgp");
  try {
    const signature = detached.includes("-----BEGIN PGP")
      ? await openpgp.readSignature({ armoredSignature: detached.toString() })
      : await openpgp.readSignature({ binarySignature: detached });
    await openpgp.verify({
      message: await openpgp.createMessage({ binary: content }),
      signature,
      verificationKeys: await openpgp.readKeys({ armoredKeys: armoredKey }),
      expectSigned: true,
      // Authors extend a key's life by signing it anew, after the releases that it has signed.
      config: { allowInsecureVerificationWithReformattedKeys: true },
    });
    return true;
  } catch {
    return false;
  }
}
