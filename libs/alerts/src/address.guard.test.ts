import { expect, it } from 'vitest';
import { isRefusedAddress } from './address.guard.js';

it.each([
  '169.254.0.1',
  '169.254.169.254',
  'fe80::1',
  'FEBF::1%eth0',
  '::ffff:169.254.1.1',
  '::ffff:a9fe:101',
  '64:ff9b::a9fe:101',
  'fd00:ec2::254',
])('refuses %s', (address) => {
  expect(isRefusedAddress(address)).toBe(true);
});

it.each(['127.0.0.1', '10.0.0.1', '169.253.255.255', '169.255.0.0', '::1', '2001:db8::1', 'fec0::1'])(
  'allows %s',
  (address) => {
    expect(isRefusedAddress(address)).toBe(false);
  },
);
