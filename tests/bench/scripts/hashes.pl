# Replaces entries of a hash of nested records.
use strict;
use warnings;

my %records;
my $checksum = 0;
for my $i (1 .. 500_000) {
    my $key = 'key' . $i * 7919 % 60_000;
    $checksum += length $records{$key}{text} if exists $records{$key};
    $records{$key} = { text => 'x' x ($i % 200), parts => [ split /-/, "a-$i-b" ] };
}
print "$checksum\n";
